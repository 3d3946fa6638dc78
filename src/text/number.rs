//! Reads numbers from text, in any spelling. `decimal` is the fast way for the plain ones.

use super::decimal::{Decimals, Strided};
use super::whitespace::trim;
use crate::column::DType;
use crate::column::numbers::limits;
use crate::error;
use crate::error::{Error, Result, quoted};

pub fn not_a(dtype: DType, text: &[u8]) -> Error {
    let article = if dtype.is_integer() && !matches!(dtype, DType::Uint8 | DType::Uint16) { "an" } else { "a" };
    error!(InvalidArgument, "expected {article} {dtype}, found {}", quoted(text))
}

/// A float as C's `%a` writes it, such as `0x1.8p-2`, if its digits fit in an `f64`.
#[cold]
fn hexadecimal(text: &[u8]) -> Option<f64> {
    let (sign, text) = match text {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] | rest => (1.0, rest),
    };
    let [b'0', b'x' | b'X', text @ ..] = text else { return None };
    let mut parts = text.splitn(2, |byte| byte.eq_ignore_ascii_case(&b'p'));
    let mut digits = parts.next()?.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (digits.next()?, digits.next().unwrap_or_default());
    let exponent: i64 = parts.next().map_or(Some(0), |text| str::from_utf8(text).ok()?.parse().ok())?;
    let mantissa = whole.iter().chain(fraction).try_fold(0u64, |value, &digit| {
        Some(value << 4 | u64::from(char::from(digit).to_digit(16)?)).filter(|&value| value < 1 << 53)
    })?;
    // Two steps, as one power may not be a normal number. Only the second can round.
    let scale = exponent.saturating_sub(4 * fraction.len() as i64).clamp(-2000, 2000);
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    (whole.len() + fraction.len() > 0).then(|| sign * mantissa as f64 * power(scale / 2) * power(scale - scale / 2))
}

/// The bits of a number or bool of `dtype`, in the low bytes. Spaces around it do not count.
/// If `lenient`, an integer may be written as `12.0`, as tools do in a column that has gaps, and a float may not
/// be hexadecimal: in a table, `0x1F` is more likely a code.
#[inline(never)]
pub fn try_parse(text: &[u8], dtype: DType, lenient: bool) -> Option<u64> {
    let bare = trim(text);
    let finite = |is_infinite: bool| !is_infinite || bare.iter().any(|byte| byte.eq_ignore_ascii_case(&b'i'));
    let hex = || hexadecimal(bare).filter(|_| !lenient);
    match dtype {
        DType::Float32 => fast_float2::parse::<f32, _>(bare)
            .ok()
            .or_else(|| hex().map(|x| x as f32))
            .filter(|x| finite(x.is_infinite()))
            .map(|x| x.to_bits().into()),
        DType::Float64 => {
            fast_float2::parse::<f64, _>(bare).ok().or_else(hex).filter(|x| finite(x.is_infinite())).map(f64::to_bits)
        }
        DType::Bool if bare.eq_ignore_ascii_case(b"true") => Some(1),
        DType::Bool if bare.eq_ignore_ascii_case(b"false") => Some(0),
        _ => {
            let whole = || {
                fast_float2::parse::<f64, _>(bare)
                    .ok()
                    .filter(|x| lenient && x.fract() == 0.0 && x.abs() < 2f64.powi(53))
            };
            let value = str::from_utf8(bare)
                .ok()
                .and_then(|bare| bare.parse::<i64>().ok())
                .or_else(|| whole().map(|x| x as i64));
            let (min, max) = limits(dtype);
            value.filter(|value| (min..=max).contains(value)).map(|value| value as u64)
        }
    }
}

pub fn parse(text: &[u8], dtype: DType, lenient: bool) -> Result<u64> {
    try_parse(text, dtype, lenient).ok_or_else(|| not_a(dtype, text))
}

/// Reads the spans that are plain decimals with this point. Returns the values, and the indices of the other spans.
pub fn parse_plain(bytes: &[u8], spans: &[[u32; 2]], dtype: DType, point: u8) -> (Vec<u8>, Vec<u32>) {
    Decimals::new(dtype, point).read_all(bytes, Strided::of(spans), None)
}

/// Replaces one of the values that [`parse_plain`] gave.
pub fn set(values: &mut [u8], index: usize, dtype: DType, bits: u64) {
    let bytes = bits.to_le_bytes();
    values[index * dtype.width()..].iter_mut().zip(&bytes[..dtype.width()]).for_each(|(to, from)| *to = *from);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_hexadecimal_floats() {
        let read = |text: &str| try_parse(text.as_bytes(), DType::Float64, false).map(f64::from_bits);
        assert_eq!(read("-0X1.8P+1"), Some(-3.0));
        assert_eq!(read("0x1.fffffffffffffp1023"), Some(f64::MAX));
        assert_eq!(read("0x1p-1074"), Some(5e-324));
        for text in ["0x", "0x.", "0x1p", "0x-1", "0x1p1024", "0x1.2.3"] {
            assert_eq!(read(text), None, "{text}");
        }
        assert!(parse(b"0x1F", DType::Float32, true).is_err());
    }
}
