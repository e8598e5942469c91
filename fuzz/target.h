// What every fuzz target has: one function that takes any bytes, and a way to insist on what must hold for them.
#pragma once

#include <cstdlib>
#include <string_view>

void try_input(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}
