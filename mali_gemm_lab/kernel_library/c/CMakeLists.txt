cmake_minimum_required(VERSION 3.13)
project(mgl C)

find_package(OpenCL REQUIRED)

add_library(mgl mgl.c mgl_products.c)
target_compile_features(mgl PUBLIC c_std_99)
target_include_directories(mgl PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mgl PUBLIC OpenCL::OpenCL)

add_executable(mgl_self_test self_test.c self_test_cases.c)
target_link_libraries(mgl_self_test PRIVATE mgl)

enable_testing()
add_test(NAME mgl_self_test COMMAND mgl_self_test)
