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

/// Every way that this CPU has, with and without Winograd's method.
fn all_instructions() -> impl Iterator<Item = DraftInstructions> {
    DraftInstructions::available()
        .into_iter()
        .flat_map(|mut instructions| {
            [false, true].map(|uses_winograd| {
                instructions.uses_winograd = uses_winograd;
                instructions
            })
        })
}

/// Both products have a bias, to show that it is added once.
fn assert_four_digits(input: &Activations, weights: &Activations) {
    let matrix = PackedMatrix::from_rows(weights);
    let bias = Some(&weights[..matrix.outputs]);
    let exact = matmul::linear(Instructions::widest(), input, &matrix, bias, None);
    let finite = exact.iter().filter(|exact| exact.is_finite());
    let size = finite.fold(0.0, |size, exact| exact.abs().max(size));
    for instructions in all_instructions() {
        // A copy is rounded anew.
        let input = Activations::new(input, input.width);
        let draft = linear(instructions, &input, &matrix, bias, None);
        for (draft, exact) in draft.iter().zip(&*exact) {
            assert_eq!(draft.is_finite(), exact.is_finite());
            let is_close = (draft - exact).abs() <= 2e-4 * size;
            assert!(
                is_close || !exact.is_finite(),
                "{draft} for {exact}, by {instructions:?}"
            );
        }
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

/// The input is rounded once, by the plain code. The vector code adds a row's squares in another
/// order, which can change the last bit of its scale.
#[test]
fn every_way_gives_the_bits_of_the_plain_sums() {
    for input_shape in SHAPES {
        for weight_shape in SHAPES {
            let input = rows_of(input_shape, 12, 128);
            let matrix = PackedMatrix::from_rows(&rows_of(weight_shape, 53, 128));
            let plain = linear(DraftInstructions::PLAIN, &input, &matrix, None, None);
            for instructions in all_instructions() {
                let other = linear(instructions, &input, &matrix, None, None);
                assert_eq!(*other, *plain, "{instructions:?}");
            }
        }
    }
}

#[test]
fn the_precision_that_weights_are_stored_in_changes_no_bit() -> anyhow::Result<()> {
    let input = rows_of(WAVE, 9, 2100);
    let whole_numbers = rows_of(|index| (WAVE(index) * 100.0).round(), 53, 2100);
    let weights = Tensor::from_slice(&whole_numbers, (53, 2100), &Device::Cpu)?;
    for instructions in all_instructions() {
        let product_in = |dtype| {
            let matrix = PackedMatrix::new(weights.to_dtype(dtype)?)?;
            anyhow::Ok(linear(instructions, &input, &matrix, None, None).to_vec())
        };
        assert_eq!(product_in(DType::BF16)?, product_in(DType::F32)?);
        assert_eq!(product_in(DType::F16)?, product_in(DType::F32)?);
    }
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
    let matrix = PackedMatrix::from_rows(&rows_of(WAVE, 48, 64));
    let product = |input: &_| linear(DraftInstructions::PLAIN, input, &matrix, None, None).to_vec();
    let before = product(&input);
    input.row_mut(3).reverse();
    assert_ne!(product(&input), before);
    assert_eq!(product(&input), product(&Activations::new(&input, 64)));
}

#[test]
fn a_value_that_is_not_finite_spoils_its_own_row_and_no_other() {
    for value in [f32::NAN, f32::INFINITY] {
        let mut input = rows_of(WAVE, 9, 64);
        input.row_mut(3)[7] = value;
        assert_four_digits(&input, &rows_of(WAVE, 48, 64));
    }
}
