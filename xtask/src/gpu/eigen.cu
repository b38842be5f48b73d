// Eigen's product of two matrices of floats, with the mappers that Eigen gives it for 32-bit indices.
#define EIGEN_USE_GPU
#include <unsupported/Eigen/CXX11/Tensor>

using namespace Eigen;
using Operand = TensorEvaluator<const TensorMap<Tensor<float, 2, ColMajor, int>>, GpuDevice>;
template <int side>
using Input = internal::TensorContractionInputMapper<float, int, side, Operand, array<int, 1>,
                                                     array<int, 1>, 4, true, false, Unaligned>;
using Output = internal::blas_data_mapper<float, int, ColMajor>;

template __global__ void Eigen::EigenFloatContractionKernel16x16(
    Input<internal::Lhs>, Input<internal::Rhs>, Output, int, int, int);
