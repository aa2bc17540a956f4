// MPI and CUDA with kernels of known length, and nothing of kprof's:
//
//     mpirun -np 2 kprof-run ./gpu            20 steps; rank r's kernel takes r + 1 ms
//     kprof-run ./gpu 100000                  that many empty kernels, and the time of each launch
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>

namespace demo
{
__device__ unsigned long long now_ns()
{
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__global__ void spin(unsigned long long ns)
{
    for (unsigned long long start = now_ns(); now_ns() - start < ns;)
        continue;
}

__global__ void copy(float4 *to, const float4 *from)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

__global__ void node()
{
}

__global__ void last()
{
    for (unsigned long long start = now_ns(); now_ns() - start < 300000000;)
        continue;
}
} // namespace demo

static void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
    std::exit(77);
}

static void time_launches(long count)
{
    demo::node<<<1, 1>>>();
    check(cudaDeviceSynchronize());
    double start = MPI_Wtime();
    for (long i = 0; i < count; i++)
        demo::node<<<1, 1>>>();
    check(cudaDeviceSynchronize());
    std::printf("%.1f ns a launch\n", (MPI_Wtime() - start) * 1e9 / count);
}

static cudaGraphExec_t ten_node_graph(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 10; i++)
        demo::node<<<1, 32, 0, stream>>>();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    return runnable;
}

static void run_steps(int rank)
{
    const size_t bytes = 256 << 20;
    float4 *from, *to;
    double *result;
    cudaStream_t stream;
    check(cudaMalloc(&from, bytes));
    check(cudaMalloc(&to, bytes));
    check(cudaMallocHost(&result, sizeof *result));
    check(cudaStreamCreate(&stream));
    check(cudaMemsetAsync(from, 0, bytes, stream));
    cudaGraphExec_t graph = ten_node_graph(stream);

    for (int step = 0; step < 20; step++) {
        nvtxRangePushA("step");
        nvtxRangePushA("work");
        demo::spin<<<1, 32, 0, stream>>>(1000000ULL * (rank + 1));
        check(cudaGraphLaunch(graph, stream));
        nvtxRangePop();
        for (const char *name : {"first", "second"}) {
            nvtxRangePushA(name);
            demo::copy<<<bytes / sizeof *to / 256, 256, 0, stream>>>(to, from);
            nvtxRangePop();
        }
        check(cudaMemcpyAsync(result, to, sizeof *result, cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
        MPI_Allreduce(MPI_IN_PLACE, result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        nvtxRangePop();
    }
    // Still running at exit.
    demo::last<<<1, 1, 0, stream>>>();
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1)
        time_launches(std::atol(argv[1]));
    else
        run_steps(rank);
    MPI_Finalize();
}
