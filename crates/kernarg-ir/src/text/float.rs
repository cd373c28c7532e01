//! Floating-point literals, in the forms of LLVM 22 and in those of LLVM 23.

use std::io::Write;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float, FloatConvert};

use crate::FloatKind;

/// Calls a function that is generic over the format.
macro_rules! in_format {
    ($kind:expr, $function:ident($($argument:expr),*)) => {
        match $kind {
            FloatKind::Half => $function::<Half>($($argument),*),
            FloatKind::BFloat => $function::<BFloat>($($argument),*),
            FloatKind::Float => $function::<Single>($($argument),*),
            FloatKind::Double => $function::<Double>($($argument),*),
            FloatKind::X86Fp80 => $function::<X87DoubleExtended>($($argument),*),
            FloatKind::Fp128 => $function::<Quad>($($argument),*),
            FloatKind::PpcFp128 => $function::<DoubleDouble>($($argument),*),
        }
    };
}

/// The letter after `0x` that says that the digits are the bits of this format, not of a double.
fn hex_letter(kind: FloatKind) -> Option<char> {
    match kind {
        FloatKind::Half => Some('H'),
        FloatKind::BFloat => Some('R'),
        FloatKind::X86Fp80 => Some('K'),
        FloatKind::Fp128 => Some('L'),
        FloatKind::PpcFp128 => Some('M'),
        FloatKind::Float | FloatKind::Double => None,
    }
}

const DOUBLE_FRACTION_BITS: u32 = 52;
const DOUBLE_EXPONENT: u64 = 0x7ff << DOUBLE_FRACTION_BITS;

/// The bits of a literal as LLVM 22 reads it: it must be exact in the format.
pub fn parse_old(kind: FloatKind, text: &str) -> Option<u128> {
    let double = match (text.strip_prefix("0x"), hex_letter(kind)) {
        (Some(hex), Some(letter)) if hex.starts_with(letter) => return parse_lettered(kind, &hex[1..]),
        (Some(hex), _) => u64::from_str_radix(hex, 16).ok()?,
        (None, _)
            if text.contains('.') && text.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit()) =>
        {
            text.parse::<f64>().ok()?.to_bits()
        }
        (None, _) => return None,
    };
    match kind {
        FloatKind::Double => Some(double.into()),
        FloatKind::Float => narrow::<Single>(double),
        FloatKind::Half => narrow::<Half>(double),
        FloatKind::BFloat => narrow::<BFloat>(double),
        _ => None,
    }
}

fn parse_lettered(kind: FloatKind, hex: &str) -> Option<u128> {
    let number = |hex: &str| if hex.is_empty() { Some(0) } else { u128::from_str_radix(hex, 16).ok() };
    let bits = match (kind, hex.split_at_checked(16)) {
        // The formats of 128 bits are written low half first.
        (FloatKind::Fp128 | FloatKind::PpcFp128, Some((low, high))) => number(high)?.checked_shl(64)? | number(low)?,
        (FloatKind::Fp128 | FloatKind::PpcFp128, None) => number(hex)? << 64,
        _ => number(hex)?,
    };
    (!hex.is_empty() && hex.len() <= kind.bits() as usize / 4).then_some(bits)
}

/// The bits of a double in a narrower format, if it is exact there.
fn narrow<F: Float>(double: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    if f64::from_bits(double).is_nan() {
        // Conversion would quieten a signalling NaN.
        let dropped = DOUBLE_FRACTION_BITS - (F::PRECISION as u32 - 1);
        let fraction = u128::from(double & ((1 << DOUBLE_FRACTION_BITS) - 1));
        let bits = u128::from(double >> 63) << (F::BITS - 1) | F::INFINITY.to_bits() | fraction >> dropped;
        return (fraction.trailing_zeros() >= dropped).then_some(bits);
    }
    let mut inexact = false;
    let narrowed: F = Double::from_bits(double.into()).convert(&mut inexact).value;
    (!inexact).then(|| narrowed.to_bits())
}

/// The bits of a literal as LLVM 23 reads it. `payload` is the number in `+nan(0x1)`.
pub fn parse_new(kind: FloatKind, text: &str, payload: Option<u128>) -> Option<u128> {
    match text.strip_prefix("f0x") {
        Some(hex) => u128::from_str_radix(hex, 16).ok().filter(|_| hex.len() == kind.bits() as usize / 4),
        None => in_format!(kind, parse_value(text, payload)),
    }
}

fn parse_value<F: Float>(text: &str, payload: Option<u128>) -> Option<u128> {
    /// Longer literals only make the conversion slow.
    const LONGEST: usize = 1000;
    let magnitude = match text.strip_prefix(['+', '-']) {
        Some("inf") => F::INFINITY,
        Some("qnan" | "nan") => F::qnan(payload),
        Some("snan") => F::snan(payload),
        unsigned if text.contains('.') && text.len() < LONGEST => unsigned.unwrap_or(text).parse().ok()?,
        _ => return None,
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude }.to_bits())
}

/// Six significant digits as LLVM rounds them, which is not always to the nearest.
fn six_digits<F: Float>(bits: u128) -> String {
    format!("{:#1$.6}", F::from_bits(bits), 0)
}

/// Prints a number as LLVM 22 does.
pub fn print_old(out: &mut Vec<u8>, kind: FloatKind, bits: u128) {
    let Some(letter) = hex_letter(kind) else {
        let double = if kind == FloatKind::Float { widen(bits as u32) } else { bits as u64 };
        let text = decimal(f64::from_bits(double)).unwrap_or_else(|| format!("0x{double:X}"));
        return out.extend_from_slice(text.as_bytes());
    };
    let bits = if kind.bits() == 128 { bits.rotate_left(64) } else { bits };
    let _ = write!(out, "0x{letter}{bits:0width$X}", width = kind.bits() as usize / 4);
}

fn widen(single: u32) -> u64 {
    let value = f32::from_bits(single);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    let fraction_bits = f32::MANTISSA_DIGITS - 1;
    let fraction = u64::from(single & ((1 << fraction_bits) - 1));
    u64::from(single >> 31) << 63 | DOUBLE_EXPONENT | fraction << (DOUBLE_FRACTION_BITS - fraction_bits)
}

/// The decimal form of `value`, if it reads back exactly.
fn decimal(value: f64) -> Option<String> {
    // LLVM's rounding is slow, and can only succeed where the shortest exact form has six digits or fewer.
    let shortest = format!("{:e}", value.abs());
    let is_short = shortest.find('e')? <= "1.23456".len();
    is_short.then(|| six_digits::<Double>(value.to_bits().into())).filter(|text| text.parse() == Ok(value))
}

/// Prints a number in a form that LLVM 23 prints too.
pub fn print_new(out: &mut Vec<u8>, kind: FloatKind, bits: u128) {
    let text = in_format!(kind, readable(bits));
    let text = text.unwrap_or_else(|| format!("f0x{bits:0width$X}", width = kind.bits() as usize / 4));
    out.extend_from_slice(text.as_bytes());
}

fn readable<F: Float>(bits: u128) -> Option<String> {
    let value = F::from_bits(bits);
    let sign = if value.is_negative() { '-' } else { '+' };
    let text = match () {
        () if value.is_infinite() => format!("{sign}inf"),
        () if value.is_nan() => format!("{sign}qnan"),
        () => six_digits::<F>(bits),
    };
    (parse_value::<F>(&text, None) == Some(bits)).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reprinted(kind: FloatKind, text: &str) -> Option<String> {
        let mut out = Vec::new();
        print_old(&mut out, kind, parse_old(kind, text)?);
        String::from_utf8(out).ok()
    }

    #[test]
    fn literals_print_as_in_llvm_22() {
        for (kind, written, printed) in [
            (FloatKind::Double, "0.1", "1.000000e-01"),
            (FloatKind::Double, "1.0e-6", "0x3EB0C6F7A0B5ED8D"),
            (FloatKind::Double, "-0.0", "-0.000000e+00"),
            (FloatKind::Float, "0x7FF4000000000000", "0x7FF4000000000000"),
            (FloatKind::Half, "1.5", "0xH3E00"),
            (FloatKind::Fp128, "0xL00000000000000013FFF000000000000", "0xL00000000000000013FFF000000000000"),
        ] {
            assert_eq!(reprinted(kind, written).as_deref(), Some(printed));
        }
    }

    #[test]
    fn only_llvm_23_rounds() {
        assert_eq!(parse_old(FloatKind::Float, "0.1"), None);
        assert_eq!(parse_new(FloatKind::Float, "0.1", None), Some(0.1f32.to_bits().into()));
    }

    #[test]
    fn every_half_survives_both_styles() {
        for kind in [FloatKind::Half, FloatKind::BFloat] {
            for bits in (0..=0xffff).step_by(31).chain([0x7c00, 0xfe00, 0x7f80, 0x7fc0, 0x8000]) {
                let (mut old, mut new) = (Vec::new(), Vec::new());
                print_old(&mut old, kind, bits);
                print_new(&mut new, kind, bits);
                assert_eq!(parse_old(kind, str::from_utf8(&old).unwrap()), Some(bits));
                assert_eq!(parse_new(kind, str::from_utf8(&new).unwrap(), None), Some(bits));
            }
        }
    }
}
