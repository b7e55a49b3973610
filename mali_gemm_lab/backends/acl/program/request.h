// The exchange with the lab. A message is its length in 8 bytes, then lines of a key and a value.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <map>
#include <sstream>
#include <string>
#include <vector>

class Request {
public:
    explicit Request(const std::string &message) {
        std::istringstream lines(message);
        for (std::string line; std::getline(lines, line);) {
            const size_t gap = line.find(' ');
            values_[line.substr(0, gap)] = line.substr(gap + 1);
        }
    }

    bool has(const std::string &key) const { return values_.count(key) != 0; }
    const std::string &text(const std::string &key) const { return values_.at(key); }
    double number(const std::string &key) const { return has(key) ? std::stod(text(key)) : 0; }

    std::vector<unsigned> sizes(const std::string &key) const {
        std::istringstream words(text(key));
        std::vector<unsigned> found;
        for (unsigned size; words >> size;) found.push_back(size);
        return found;
    }

private:
    std::map<std::string, std::string> values_;
};

// Standard input is a socket, and replies go back through it: drivers print on standard output.
template <typename Transfer>
bool transfer_all(Transfer transfer, char *bytes, size_t count) {
    for (ssize_t done; count > 0; bytes += done, count -= done)
        if ((done = transfer(STDIN_FILENO, bytes, count)) <= 0) return false;
    return true;
}

inline bool receive(std::string &message) {
    uint64_t length;
    if (!transfer_all(read, reinterpret_cast<char *>(&length), sizeof length)) return false;
    message.resize(length);
    return transfer_all(read, &message[0], length);
}

inline void reply(std::string message) {
    uint64_t length = message.size();
    transfer_all(write, reinterpret_cast<char *>(&length), sizeof length);
    transfer_all(write, &message[0], length);
}
