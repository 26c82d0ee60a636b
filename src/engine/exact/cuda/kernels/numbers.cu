// The kinds of number that the kernels read and write. `Float` is given when they are compiled.

// Four neighbouring values, which one instruction moves.
struct alignas(16) Quad {
    Float at[4];
};

// As `Format` in matrix.rs.
enum Format : size_t { F32, F16, BF16 };

// The threads that share a sum, as the lanes of the CPU's vectors do.
constexpr int LANES = 16;
constexpr int THREADS = 256;

__device__ inline float widen(unsigned short bits, Format format) {
    if (format == BF16) return __uint_as_float(unsigned(bits) << 16);
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

__device__ inline unsigned short narrow(float value, Format format) {
    // Rounding up would carry a NaN over into zero.
    if (format == BF16) return (__float_as_uint(value) + (isnan(value) ? 0 : 0x8000)) >> 16;
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// Four weights as they are stored. Widening them later lets the wait for memory overlap other work.
__device__ inline uint4 fetch_weights(const void* weights, Format format, size_t quad) {
    if (format == F32) return ((const uint4*)weights)[quad];
    uint2 pairs = ((const uint2*)weights)[quad];
    return {pairs.x, pairs.y};
}

__device__ inline Quad widen(uint4 stored, Format format) {
    if (format == F32) {
        return {__uint_as_float(stored.x), __uint_as_float(stored.y),
                __uint_as_float(stored.z), __uint_as_float(stored.w)};
    }
    return {widen(stored.x, format), widen(stored.x >> 16, format),
            widen(stored.y, format), widen(stored.y >> 16, format)};
}

// Where a kernel puts rows that a product may read. Any of the three may be null.
struct Output {
    Float* values;
    // Each value rounded to 16 bits, and what that left over, for the tensor cores.
    unsigned short* high;
    unsigned short* low;
    Format format;

    __device__ void put(size_t index, Float value) const {
        unsigned short rounded = narrow(value, format);
        if (values) values[index] = value;
        if (high) high[index] = rounded;
        if (low) low[index] = narrow(value - widen(rounded, format), format);
    }

    __device__ void put(size_t quad, Quad given) const {
        if (values) ((Quad*)values)[quad] = given;
        if (!high) return;
        ((ushort4*)high)[quad] = narrow_all(given);
        if (!low) return;
        for (Float& value : given.at) value -= widen(narrow(value, format), format);
        ((ushort4*)low)[quad] = narrow_all(given);
    }

    __device__ ushort4 narrow_all(Quad quad) const {
        return {narrow(quad.at[0], format), narrow(quad.at[1], format),
                narrow(quad.at[2], format), narrow(quad.at[3], format)};
    }
};

__device__ inline void multiply_add(Quad& sums, Float factor, Quad terms) {
#pragma unroll
    for (int at = 0; at < 4; at++) sums.at[at] = fma(factor, terms.at[at], sums.at[at]);
}

// The lanes' own sums, added in order.
__device__ inline Float sum_of_lanes(Float own) {
    Float total = 0;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) total += __shfl_sync(~0u, own, lane, LANES);
    return total;
}

__device__ inline Float maximum_of_lanes(Float own) {
#pragma unroll
    for (int gap = 1; gap < LANES; gap *= 2) own = fmax(own, __shfl_xor_sync(~0u, own, gap));
    return own;
}
