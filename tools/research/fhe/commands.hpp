// What `freshet-lab fhe` does.
#pragma once

#include <string>

#include "gpu/backend_choice.hpp"

namespace freshet::fhe {

// Each command reads the arguments that it has.
struct Arguments {
  std::string folder;
  unsigned dimension = 0;
  unsigned bit = 0;
  std::string input;
  std::string second_input;
  std::string output;
  BackendOptions backend;
};

void run_keygen(const Arguments& arguments);
void run_encrypt(const Arguments& arguments);
void run_and(const Arguments& arguments);
void run_xor(const Arguments& arguments);
void run_recrypt(const Arguments& arguments);
void run_decrypt(const Arguments& arguments);  // Prints the bit.

}  // namespace freshet::fhe
