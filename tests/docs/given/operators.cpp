// The reader's operator library in the docs' CMake blocks.

#include <onnxruntime_c_api.h>

extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* /*options*/, const OrtApiBase* /*api*/) {
  return nullptr;
}
