//! Reads numbers from text. Plain decimals take a path without loops; the rest go to `fast-float2`.

use wide::u8x16;

use super::masks::padded;
use super::whitespace::trim;
use crate::column::DType;
use crate::column::numbers::limits;
use crate::error;
use crate::error::{Error, Result, quoted};

static POWERS: [u32; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Up to 8 digits, and perhaps a point and up to 8 more, 15 bytes at most.
#[derive(Clone, Copy)]
pub struct Plain {
    pub digits: u64,
    pub decimals: u32,
    pub negative: bool,
    /// The bytes that it takes, sign included.
    pub len: u32,
}

/// The value of the first `count` of these bytes, which are digits.
#[inline(always)]
fn digits(bytes: &[u8; 8], count: u32) -> u64 {
    let shift = 32 - 4 * count;
    let nibbles = (u64::from_le_bytes(*bytes) << shift << shift) & 0x0f0f_0f0f_0f0f_0f0f;
    let pairs = (nibbles.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Calls `read` with the 32 bytes at `at`, filled out with zeros where the buffer ends.
#[inline(always)]
pub fn with_window<T>(bytes: &[u8], at: usize, read: impl FnOnce(&[u8; 32]) -> T) -> T {
    let spare;
    read(match bytes[at..].first_chunk() {
        Some(window) => window,
        None => {
            spare = padded(&bytes[at..]);
            &spare
        }
    })
}

#[inline(always)]
fn eight(window: &[u8; 32], at: u32) -> &[u8; 8] {
    window[at as usize & 15..].first_chunk().expect("16 bytes remain")
}

/// A bit for each of 16 bytes that is not a digit or lies past `limit`, and all the bits above them.
#[inline(always)]
fn stops(window: &[u8; 32], at: u32, limit: u32) -> u32 {
    let values =
        u8x16::from_array(*window[at as usize & 1..].first_chunk().expect("31 bytes remain")) - u8x16::splat(b'0');
    !values.min(u8x16::splat(9)).simd_eq(values).to_bitmask() | u32::MAX << limit.min(16)
}

/// The whole number at the start of `window`, and its length, if it has 1 to 8 digits within `limit` bytes.
#[inline(always)]
pub fn leading_digits(window: &[u8; 32], limit: u32) -> Option<(u32, u32)> {
    let len = stops(window, 0, limit).trailing_zeros();
    (len.wrapping_sub(1) < 8).then(|| (digits(eight(window, 0), len) as u32, len))
}

impl Plain {
    /// The decimal at the start of `window`, within `limit` bytes. Anything may follow it, more digits excepted.
    #[inline(always)]
    pub fn read(window: &[u8; 32], limit: u32, point: u8) -> Option<Self> {
        let sign = u32::from(window[0] == b'-');
        let limit = limit.saturating_sub(sign);
        let stops = stops(window, sign, limit);
        let whole = stops.trailing_zeros();
        let has_point = u32::from(window[(sign + whole) as usize & 31] == point) & u32::from(whole < limit);
        let decimals = ((stops >> 1 >> whole) | 1 << 16).trailing_zeros() * has_point;
        let len = whole + has_point + decimals;
        if whole.wrapping_sub(1) > 7 || decimals > 8 || len > 15 {
            return None;
        }
        let digits = digits(eight(window, sign), whole) * u64::from(POWERS[decimals as usize])
            + digits(eight(window, sign + whole + 1), decimals);
        Some(Self { digits, decimals, negative: sign == 1, len: sign + len })
    }

    /// Correctly rounded: both operands are exact. With so few decimals the result is never near enough to a tie
    /// for rounding it again, to `f32`, to go wrong.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let magnitude = self.digits as i64 as f64 / f64::from(POWERS[self.decimals as usize]);
        f64::from_bits(magnitude.to_bits() | u64::from(self.negative) << 63)
    }

    /// The value's bits as `dtype`, if that is simple.
    #[inline(always)]
    pub fn to_bits(self, dtype: DType, (min, max): (i64, i64)) -> Option<u64> {
        let integer = if self.negative { -(self.digits as i64) } else { self.digits as i64 };
        match dtype {
            DType::Float32 => Some((self.to_f64() as f32).to_bits().into()),
            DType::Float64 => Some(self.to_f64().to_bits()),
            _ => (self.decimals == 0 && (min..=max).contains(&integer)).then_some(integer as u64),
        }
    }
}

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
pub fn parse(text: &[u8], dtype: DType, lenient: bool) -> Result<u64> {
    let bare = trim(text);
    let finite = |is_infinite: bool| !is_infinite || bare.iter().any(|byte| byte.eq_ignore_ascii_case(&b'i'));
    let hex = || hexadecimal(bare).filter(|_| !lenient);
    let bits = match dtype {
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
    };
    bits.ok_or_else(|| not_a(dtype, text))
}

/// Reads the spans that are plain decimals with this point. Returns the values, and the indices of the other spans.
#[inline(never)]
pub fn parse_plain(bytes: &[u8], spans: &[[u32; 2]], dtype: DType, point: u8) -> (Vec<u8>, Vec<u32>) {
    let (width, range) = (dtype.width(), limits(dtype));
    let (mut values, mut others) = (vec![0; spans.len() * width + 8], Vec::new());
    for (index, &[start, end]) in spans.iter().enumerate() {
        let plain = with_window(bytes, start as usize, |window| Plain::read(window, end - start, point));
        // "1." has no decimals, but is no integer.
        let is_whole = |plain: &Plain| plain.len == end - start && bytes[end as usize - 1] != point;
        match plain.filter(is_whole).and_then(|plain| plain.to_bits(dtype, range)) {
            Some(bits) => values[index * width..][..8].copy_from_slice(&bits.to_le_bytes()),
            None => others.push(index as u32),
        }
    }
    values.truncate(spans.len() * width);
    (values, others)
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
        let read = |text: &str| parse(text.as_bytes(), DType::Float64, false).ok().map(f64::from_bits);
        assert_eq!(read("-0X1.8P+1"), Some(-3.0));
        assert_eq!(read("0x1.fffffffffffffp1023"), Some(f64::MAX));
        assert_eq!(read("0x1p-1074"), Some(5e-324));
        for text in ["0x", "0x.", "0x1p", "0x-1", "0x1p1024", "0x1.2.3"] {
            assert_eq!(read(text), None, "{text}");
        }
        assert!(parse(b"0x1F", DType::Float32, true).is_err());
    }
}
