#include "formats/config.h"

#include "fuzz.h"

void gpuplan::fuzz(ByteSource& input) { Config::parse(input.origin(), read_text(input, mebibytes(8))); }
