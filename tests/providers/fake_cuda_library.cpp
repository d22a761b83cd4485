// Only this library's name and what it links to matter.
extern "C" int fake_cuda_library() { return 0; }
