// The reader's program in the docs' shell and CMake blocks. It fails to link without Mortar.

#include <mortar/element_type.hpp>

int main() { return mortar::bit_width(mortar::ElementType::int16) == 16 ? 0 : 1; }
