// ScaledAdd for ONNX Runtime's CUDA provider. Configure with -DEXAMPLE_OPS_CUDA=ON.

#include <cuda_runtime.h>

#include <algorithm>
#include <stdexcept>

#include <mortar/operator.hpp>

using mortar::TensorView;

namespace {

template <class T>
__global__ void scaled_add(const T* x, const T* y, T scale, T* sum, std::size_t count) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    sum[i] = x[i] + scale * y[i];
  }
}

template <class T>
struct ScaledAdd {
  explicit ScaledAdd(const mortar::KernelInfo& node) : scale(node.attribute("scale", T{1})) {}

  void operator()(mortar::KernelContext& context, TensorView<const T> x, TensorView<const T> y,
                  mortar::KernelOutput<T> output) const {
    if (x.shape() != y.shape()) {
      throw std::invalid_argument("cannot add " + describe(x) + " and " + describe(y));
    }
    const mortar::AnyMutableView sum = output.allocate(x.shape());
    if (x.size() == 0) return;
    constexpr unsigned threads = 256;
    const auto blocks = static_cast<unsigned>(std::min<std::size_t>(x.size() / threads + 1, 4096));
    // The tensors are in the GPU's memory, where data() would throw.
    scaled_add<<<blocks, threads, 0, static_cast<cudaStream_t>(context.stream())>>>(
        static_cast<const T*>(x.raw_data()), static_cast<const T*>(y.raw_data()), scale,
        static_cast<T*>(sum.raw_data()), x.size());
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
      throw std::runtime_error(cudaGetErrorString(error));
    }
  }

  T scale;
};

std::vector<mortar::Operator> cuda_operators() {
  const mortar::OperatorOptions on_cuda{.provider = "CUDAExecutionProvider"};
  return {
      mortar::make_operator<ScaledAdd<float>>("mortar.examples::ScaledAdd", on_cuda),
      mortar::make_operator<ScaledAdd<double>>("mortar.examples::ScaledAdd", on_cuda),
  };
}

}  // namespace

MORTAR_EXPORT_OPERATORS(cuda_operators)
