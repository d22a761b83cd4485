# What a cross build's tests leave out, and why.

# The other suites need Rust, sanitizers or this machine's Python.
set(suites_that_cross fast_cpu graph hub image model ocr operators platforms providers runtime
  session tensor_files value)

# mortar_exclude(<reason> <pattern>...), with patterns as in --gtest_filter.
function(mortar_exclude reason)
  message(STATUS "Tests left out, since ${reason}: ${ARGN}")
  set(excluded_tests ${excluded_tests} ${ARGN} PARENT_SCOPE)
endfunction()

mortar_exclude("Qualcomm's plug-in is fetched for Linux x64 only"
  Compile.Through* Compile.IntoOneFile Compile.WithASideFile* Compile.FromBytes*)
mortar_exclude("only the Linux x64 runtime lists CUDA and has a WebGPU device here"
  Failure.OfCuda* Fallback.TriesEachInTurn* Probing.Tells* PreloadCuda.*)
mortar_exclude("conda's runtime is fetched for Linux x64 only" Loading.PassesOn*)
if(WIN32)
  mortar_exclude("they expect Linux's messages, and the tests Dlls.* stand in"
    Loading.NamesThePath*)
  mortar_exclude("MinGW's standard library makes no symbolic links" Loading.*ThroughTheLinks*)
else()
  mortar_exclude("its 90 networks are too slow in QEMU" Threads.AndStreaming*)
  mortar_exclude("whole pages are too slow in QEMU, and the test \"command\" reads small ones"
    Reader.*)
endif()
