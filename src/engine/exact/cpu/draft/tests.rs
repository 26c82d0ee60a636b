use super::super::{Instructions, matmul};
use super::*;
use candle_core::{DType, Device, Tensor};

type Shape = fn(usize) -> f32;

const WAVE: Shape = |index| libm::sinf(index as f32 * 0.7);
/// Equal values give the largest sum that a group can have. The last two shapes give the largest
/// integers once they are mixed, in places that Winograd's method adds together.
const SHAPES: [Shape; 6] = [
    WAVE,
    |_| 0.0,
    |_| -3.0,
    |index| f32::from(index % 64 == 5) * 1e6,
    |index| f32::from(index % 16 == 5),
    |index| f32::from(index % 32 == 5) - f32::from(index % 32 == 21),
];

fn rows_of(shape: Shape, row_count: usize, width: usize) -> Activations {
    Activations::new(&Vec::from_iter((0..row_count * width).map(shape)), width)
}

/// None on a CPU that has no draft, where these tests have nothing to check.
fn instructions() -> Option<DraftInstructions> {
    DraftInstructions::beside(Instructions::widest())
}

/// Both products have a bias, to show that it is added once.
fn assert_four_digits(input: &Activations, weights: &Activations) {
    let Some(instructions) = instructions() else {
        return;
    };
    let matrix = PackedMatrix::from_rows(weights);
    let bias = Some(&weights[..matrix.outputs]);
    let exact = matmul::linear(Instructions::widest(), input, &matrix, bias, None);
    let draft = linear(instructions, input, &matrix, bias, None);
    let pairs = || {
        draft
            .iter()
            .zip(&*exact)
            .filter(|(_, exact)| exact.is_finite())
    };
    let size = pairs().fold(0.0, |size, (_, exact)| exact.abs().max(size));
    for (draft, exact) in pairs() {
        assert!((draft - exact).abs() <= 2e-4 * size, "{draft} for {exact}");
    }
}

#[test]
fn products_have_four_digits_at_ragged_sizes_and_never_overflow() {
    for (rows, inputs, outputs) in [(1, 1, 1), (23, 4100, 53), (9, 64, 48)] {
        for shape in SHAPES {
            assert_four_digits(
                &rows_of(shape, rows, inputs),
                &rows_of(shape, outputs, inputs),
            );
        }
    }
}

#[test]
fn winograds_method_gives_the_same_bits() {
    let Some(mut instructions) = instructions() else {
        return;
    };
    for input_shape in SHAPES {
        for weight_shape in SHAPES {
            let input = rows_of(input_shape, 12, 128);
            let matrix = PackedMatrix::from_rows(&rows_of(weight_shape, 53, 128));
            let [plain, winograd] = [false, true].map(|uses_winograd| {
                instructions.uses_winograd = uses_winograd;
                linear(instructions, &input, &matrix, None, None)
            });
            assert_eq!(*plain, *winograd);
        }
    }
}

#[test]
fn the_precision_that_weights_are_stored_in_changes_no_bit() -> anyhow::Result<()> {
    let Some(instructions) = instructions() else {
        return Ok(());
    };
    let input = rows_of(WAVE, 9, 2100);
    let whole_numbers = rows_of(|index| (WAVE(index) * 100.0).round(), 53, 2100);
    let weights = Tensor::from_slice(&whole_numbers, (53, 2100), &Device::Cpu)?;
    let product_in = |dtype| {
        let matrix = PackedMatrix::new(weights.to_dtype(dtype)?)?;
        anyhow::Ok(linear(instructions, &input, &matrix, None, None).to_vec())
    };
    assert_eq!(product_in(DType::BF16)?, product_in(DType::F32)?);
    assert_eq!(product_in(DType::F16)?, product_in(DType::F32)?);
    Ok(())
}

#[test]
fn a_large_channel_with_small_weights_leaves_the_rest_their_digits() {
    let input = rows_of(
        |index| WAVE(index) * if index % 64 == 5 { 200.0 } else { 1.0 },
        9,
        64,
    );
    let weights = rows_of(|index| WAVE(index) * f32::from(index % 64 != 5), 48, 64);
    assert_four_digits(&input, &weights);
}

#[test]
fn an_input_is_rounded_again_once_it_changes() {
    let mut input = rows_of(WAVE, 9, 64);
    let weights = rows_of(WAVE, 48, 64);
    assert_four_digits(&input, &weights);
    input.row_mut(3).reverse();
    assert_four_digits(&input, &weights);
}

#[test]
fn a_value_that_is_not_finite_spoils_its_own_row_and_no_other() {
    let Some(instructions) = instructions() else {
        return;
    };
    let weights = rows_of(WAVE, 48, 64);
    for value in [f32::NAN, f32::INFINITY] {
        let mut input = rows_of(WAVE, 9, 64);
        input.row_mut(3)[7] = value;
        assert_four_digits(&input, &weights);
        let draft = linear(
            instructions,
            &input,
            &PackedMatrix::from_rows(&weights),
            None,
            None,
        );
        assert!(draft.row(3).iter().all(|value| !value.is_finite()));
    }
}
