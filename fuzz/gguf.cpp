#include "formats/gguf.h"

#include "fuzz.h"

void gpuplan::fuzz(ByteSource& input) { read_gguf(input); }
