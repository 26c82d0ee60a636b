// Products of activations and weights, in the order of cpu/matmul.rs: the inputs fall into passes,
// each pass is one chain of fused multiply-adds, and the passes are then added up.

// A block takes so many outputs, and so many inputs at a time.
constexpr int BLOCK_OUTPUTS = 128;
constexpr int BLOCK_INPUTS = 16;

struct Product {
    const Quad* input;
    const void* weights;
    Format format;
    size_t rows, inputs, outputs;
    // The inputs of one pass.
    size_t depth;
    // By pass, row and output. Each row is padded to whole blocks.
    Quad* sums;
};

// The grid is by outputs, rows and passes. Each thread sums ROWS rows for two quads of outputs.
template <int ROWS>
__device__ inline void sum_passes(Product product) {
    constexpr int BLOCK_ROWS = ROWS * THREADS / LANES;
    constexpr int QUADS_PER_LINE = BLOCK_INPUTS / 4;
    constexpr int LINES_PER_FETCH = THREADS / QUADS_PER_LINE;
    constexpr int ROW_FETCHES = (BLOCK_ROWS + LINES_PER_FETCH - 1) / LINES_PER_FETCH;
    constexpr int WEIGHT_FETCHES = BLOCK_OUTPUTS / LINES_PER_FETCH;
    // Both are by input. The spare quad spreads a column over the memory's banks.
    __shared__ Quad row_tile[BLOCK_INPUTS][BLOCK_ROWS / 4 + 1];
    __shared__ Quad weight_tile[BLOCK_INPUTS][BLOCK_OUTPUTS / 4 + 1];

    int first_output = blockIdx.x * BLOCK_OUTPUTS;
    int first_row = blockIdx.y * BLOCK_ROWS;
    int pass_start = blockIdx.z * product.depth;
    int pass_end = min(pass_start + int(product.depth), int(product.inputs));
    int row_quads = product.inputs / 4;

    // What this thread fetches. A place past an edge repeats the last one before it.
    int line = threadIdx.x / QUADS_PER_LINE;
    int column = threadIdx.x % QUADS_PER_LINE * 4;
    Quad fetched_rows[ROW_FETCHES];
    uint4 fetched_weights[WEIGHT_FETCHES];
    auto fetch = [&](int first_input) {
        int quad = min((first_input + column) / 4, row_quads - 1);
#pragma unroll
        for (int turn = 0; turn < ROW_FETCHES; turn++) {
            int row = min(first_row + line + turn * LINES_PER_FETCH, int(product.rows) - 1);
            fetched_rows[turn] = product.input[size_t(row) * row_quads + quad];
        }
#pragma unroll
        for (int turn = 0; turn < WEIGHT_FETCHES; turn++) {
            int output = min(first_output + line + turn * LINES_PER_FETCH, int(product.outputs) - 1);
            size_t source = size_t(output) * row_quads + quad;
            fetched_weights[turn] = fetch_weights(product.weights, product.format, source);
        }
    };
    auto share = [&](int first_input) {
#pragma unroll
        for (int turn = 0; turn < ROW_FETCHES; turn++) {
            int row = line + turn * LINES_PER_FETCH;
            if (row >= BLOCK_ROWS) break;
#pragma unroll
            for (int at = 0; at < 4; at++) {
                // A zero leaves the chain as it was.
                int input = first_input + column + at;
                bool is_in_pass = input >= pass_start && input < pass_end;
                ((Float*)row_tile[column + at])[row] = is_in_pass ? fetched_rows[turn].at[at] : 0;
            }
        }
#pragma unroll
        for (int turn = 0; turn < WEIGHT_FETCHES; turn++) {
            Quad weights = widen(fetched_weights[turn], product.format);
#pragma unroll
            for (int at = 0; at < 4; at++) {
                ((Float*)weight_tile[column + at])[line + turn * LINES_PER_FETCH] = weights.at[at];
            }
        }
    };

    int own_row = threadIdx.x / LANES * ROWS;
    int lane = threadIdx.x % LANES;
    Quad sums[ROWS][2] = {};
    int first_input = pass_start / BLOCK_INPUTS * BLOCK_INPUTS;
    fetch(first_input);
    for (; first_input < pass_end; first_input += BLOCK_INPUTS) {
        __syncthreads();
        share(first_input);
        __syncthreads();
        fetch(first_input + BLOCK_INPUTS);
#pragma unroll
        for (int input = 0; input < BLOCK_INPUTS; input++) {
            Quad weights[2] = {weight_tile[input][lane], weight_tile[input][LANES + lane]};
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                Float value = ((Float*)row_tile[input])[own_row + row];
                multiply_add(sums[row][0], value, weights[0]);
                multiply_add(sums[row][1], value, weights[1]);
            }
        }
    }

#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        if (first_row + own_row + row >= product.rows) break;
        size_t place = blockIdx.z * product.rows + first_row + own_row + row;
        Quad* slots = product.sums + (place * gridDim.x + blockIdx.x) * (BLOCK_OUTPUTS / 4);
        slots[lane] = sums[row][0];
        slots[LANES + lane] = sums[row][1];
    }
}

// Two blocks of f32 fit a multiprocessor's registers.
constexpr int BLOCKS_AT_ONCE = sizeof(Float) == 4 ? 2 : 1;

extern "C" __global__ __launch_bounds__(THREADS, BLOCKS_AT_ONCE) void sum_128_rows(Product product) {
    sum_passes<8>(product);
}

extern "C" __global__ __launch_bounds__(THREADS) void sum_32_rows(Product product) {
    sum_passes<2>(product);
}

// The bias comes after the first pass. With a residual, `output` holds it.
extern "C" __global__ void add_passes(size_t count, Product product, const float* bias,
                                      size_t has_residual, Float* output) {
    size_t index = own_item();
    if (index >= count) return;
    unsigned row = unsigned(index) / unsigned(product.outputs);
    unsigned column = index - row * product.outputs;
    size_t stride = (product.outputs + BLOCK_OUTPUTS - 1) / BLOCK_OUTPUTS * BLOCK_OUTPUTS;
    const Float* sum = (const Float*)product.sums + row * stride + column;
    Float total = has_residual ? output[index] + *sum : *sum;
    if (bias) total += bias[column];
#pragma unroll 4
    for (int done = product.depth; done < int(product.inputs); done += int(product.depth)) {
        sum += product.rows * stride;
        total += *sum;
    }
    output[index] = total;
}
