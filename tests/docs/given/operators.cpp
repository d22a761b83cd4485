// The reader's operator library in the docs' CMake blocks. It has no operators to register.

extern "C" void* RegisterCustomOps(void* /*options*/, const void* /*api*/) { return nullptr; }
