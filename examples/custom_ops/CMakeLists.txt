# Builds as part of Mortar, or on its own against an installed one.
cmake_minimum_required(VERSION 3.25)
project(mortar_example_ops LANGUAGES CXX)

if(NOT TARGET mortar::operators)
  find_package(mortar REQUIRED)
endif()

ort_add_custom_op(mortar_example_ops CPU "" operators.cpp)

option(EXAMPLE_OPS_CUDA "Also build ScaledAdd for CUDA (needs nvcc)" OFF)
if(EXAMPLE_OPS_CUDA)
  enable_language(CUDA)
  ort_add_custom_op(mortar_example_ops_cuda CUDA "" scaled_add.cu)
endif()
