#include "count.h"
#include "fuzz.h"
#include "model/derive/derive.h"

void gpuplan::fuzz(ByteSource& input) { count(model_from_gguf(read_gguf(input))); }
