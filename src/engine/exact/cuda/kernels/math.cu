// In f32, these take the steps of cpu/math.rs one by one, and so give its bits.

template <int N>
__device__ inline float polynomial(float x, const float (&highest_first)[N]) {
    float value = highest_first[0];
#pragma unroll
    for (int power = 1; power < N; power++) value = fmaf(value, x, highest_first[power]);
    return value;
}

__device__ inline float exponential(float x) {
    constexpr float ROUNDER = 12582912.0f;
    constexpr float LOG2_E = 1.44269504088896341f;
    constexpr float LN_2_HIGH = 355.0f / 512.0f;
    constexpr float LN_2_LOW = -2.1219444e-4f;
    float bounded = x > 60.0f ? 60.0f : x;
    float shifted = fmaf(bounded, LOG2_E, ROUNDER);
    float whole = shifted - ROUNDER;
    float rest = fmaf(whole, -LN_2_LOW, fmaf(whole, -LN_2_HIGH, bounded));
    const float taylor[] = {1.0f / 5040.0f, 1.0f / 720.0f, 1.0f / 120.0f, 1.0f / 24.0f,
                            1.0f / 6.0f,    0.5f,          1.0f,          1.0f};
    float power_of_two = __uint_as_float((__float_as_uint(shifted) << 23) + (127u << 23));
    return x < -60.0f ? 0.0f : polynomial(rest, taylor) * power_of_two;
}

__device__ inline float hyperbolic_tangent(float x) {
    const float taylor[] = {21844.0f / 6081075.0f, -1382.0f / 155925.0f, 62.0f / 2835.0f,
                            -17.0f / 315.0f,       2.0f / 15.0f,         -1.0f / 3.0f,
                            1.0f};
    if (fabsf(x) < 0.4f) return x * polynomial(x * x, taylor);
    return copysignf(1.0f - 2.0f / (exponential(2.0f * fabsf(x)) + 1.0f), x);
}

__device__ inline float normal_cdf(float x) {
    float z = fabsf(x) * 0.70710678118654752f;
    float t = 1.0f / fmaf(z, 0.3275911f, 1.0f);
    const float series[] = {1.0614054f, -1.4531521f, 1.4214138f, -0.28449672f, 0.2548296f};
    float tail = 0.5f * t * polynomial(t, series) * exponential(-z * z);
    return x < 0.0f ? tail : 1.0f - tail;
}

__device__ inline float twice_tanh_argument(float x) {
    return 1.5957692f * x * fmaf(x * x, 0.044715f, 1.0f);
}

__device__ inline double exponential(double x) { return exp(x); }
__device__ inline double hyperbolic_tangent(double x) { return tanh(x); }
__device__ inline double normal_cdf(double x) { return normcdf(x); }

__device__ inline double twice_tanh_argument(double x) {
    return 1.5957691216057308 * x * fma(x * x, 0.044715, 1.0);
}

__device__ inline Float soft_cap(Float x, Float cap) {
    return cap * hyperbolic_tangent(x / cap);
}

// As `Activation` in decoder/config.rs.
enum Activation : size_t { RELU, GELU, GELU_TANH, SILU };

__device__ inline Float activated(Float x, Activation function) {
    switch (function) {
        case RELU: return x < 0 ? 0 : x;
        case GELU: return x * normal_cdf(x);
        case GELU_TANH: return x / (1 + exponential(-twice_tanh_argument(x)));
        default: return x / (1 + exponential(-x));
    }
}
