"""The parts that plans are made of: work sizes, packing, sums, output stages and epilogues."""
