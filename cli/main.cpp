#include "entry.hpp"

int main(int argc, char** argv) { return mortar::cli::run(argc, argv); }
