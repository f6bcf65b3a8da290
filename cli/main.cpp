#include "cli/cli.hpp"

int main(int argc, char** argv) { return pixlane::cli::main({argv + 1, argv + argc}); }
