# A project of its own, which uses an installed Freshet.
cmake_minimum_required(VERSION 3.25)
project(round_trip LANGUAGES CXX)

find_package(Freshet 0.1 REQUIRED)

add_executable(round_trip round_trip.cpp)
target_link_libraries(round_trip PRIVATE Freshet::core)
