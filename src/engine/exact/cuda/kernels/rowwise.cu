// Kernels that treat each row, or each value, on its own. A thread takes one of `count` items.

__device__ inline size_t own_item() {
    return size_t(blockIdx.x) * THREADS + threadIdx.x;
}

extern "C" __global__ void embed(size_t count, const void* table, Format format, size_t row_quads,
                                 const unsigned* ids, Quad* output) {
    size_t quad = own_item();
    if (quad >= count) return;
    size_t source = ids[quad / row_quads] * row_quads + quad % row_quads;
    output[quad] = widen(fetch_weights(table, format, source), format);
}

extern "C" __global__ void select_rows(size_t count, const Float* input, size_t width,
                                       const unsigned* rows, Float* output) {
    size_t index = own_item();
    if (index < count) output[index] = input[rows[index / width] * width + index % width];
}

extern "C" __global__ void add(size_t count, const Float* terms, Float* slots) {
    size_t index = own_item();
    if (index < count) slots[index] += terms[index];
}

extern "C" __global__ void multiply(size_t count, Float* values, double factor) {
    size_t index = own_item();
    if (index < count) values[index] *= Float(factor);
}

extern "C" __global__ void cap(size_t count, Float* values, double limit) {
    size_t index = own_item();
    if (index < count) values[index] = soft_cap(values[index], limit);
}

extern "C" __global__ void split(size_t count, const Quad* input, Output output) {
    size_t quad = own_item();
    if (quad < count) output.put(quad, input[quad]);
}

extern "C" __global__ void activate(size_t count, const Quad* input, Activation function,
                                    const Quad* factors, Output output) {
    size_t quad = own_item();
    if (quad >= count) return;
    Quad values = input[quad];
    Quad factor = factors ? factors[quad] : Quad{1, 1, 1, 1};
#pragma unroll
    for (int at = 0; at < 4; at++) {
        values.at[at] = activated(values.at[at], function) * factor.at[at];
    }
    output.put(quad, values);
}

// An item is a pair of dimensions that turn together.
extern "C" __global__ void rope(size_t count, Float* heads, size_t heads_per_row,
                                const Float* cos_sin, size_t pairs_per_head) {
    size_t item = own_item();
    if (item >= count) return;
    size_t head = item / pairs_per_head;
    size_t pair = item % pairs_per_head;
    const Float* waves = cos_sin + head / heads_per_row * 2 * pairs_per_head + pair;
    Float cosine = waves[0];
    Float sine = waves[pairs_per_head];
    Float* slot = heads + head * HEAD_DIM + pair;
    Float x = slot[0];
    Float y = slot[pairs_per_head];
    slot[0] = x * cosine - y * sine;
    slot[pairs_per_head] = y * cosine + x * sine;
}

// Sums `term` of each value in the order of `sum` in cpu/math.rs. Every thread of a block must call
// it, and gets the result.
template <typename Term>
__device__ inline Float sum_in_lanes(const Float* values, int size, Term term) {
    __shared__ Float total;
    __syncthreads();
    if (threadIdx.x < warpSize) {
        Float chain = 0;
#pragma unroll 16
        for (int at = threadIdx.x % LANES; at < size; at += LANES) chain += term(values[at]);
        chain = sum_of_lanes(chain);
        if (threadIdx.x == 0) total = chain;
    }
    __syncthreads();
    return total;
}

// A block norms `size` values.
extern "C" __global__ void norm_rows(const Float* __restrict__ input, size_t size,
                                     const float* __restrict__ weight,
                                     const float* __restrict__ bias, size_t subtracts_mean,
                                     double epsilon, Output output) {
    extern __shared__ Quad shared[];
    Float* values = (Float*)shared;
    size_t start = blockIdx.x * size;
#pragma unroll 8
    for (int at = threadIdx.x; at < size; at += THREADS) values[at] = input[start + at];

    Float mean = 0;
    if (subtracts_mean) mean = sum_in_lanes(values, size, [](Float x) { return x; }) / Float(size);
    auto square = [=](Float x) { return (x - mean) * (x - mean); };
    Float variance = sum_in_lanes(values, size, square) / Float(size);
    Float scale = 1 / sqrt(variance + Float(epsilon));
#pragma unroll 4
    for (int at = threadIdx.x; at < size; at += THREADS) {
        Float value = (values[at] - mean) * scale;
        if (weight) value *= weight[at];
        if (bias) value += bias[at];
        output.put(start + at, value);
    }
}
