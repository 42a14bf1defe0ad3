//! PNG and JPEG files, as floats in [0, 1].

use super::{memory, output::Output};
use anyhow::{Result, anyhow, bail, ensure};
use image::codecs::png::PngEncoder;
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

/// As many as in 16384×16384, which is more than any camera gives. A damaged header can claim any
/// size. The examples' `--help` states this limit.
const MOST_PIXELS: u64 = 1 << 28;

pub fn check_size(width: u64, height: u64) -> Result<()> {
    let fits = width.checked_mul(height).is_some_and(|pixels| pixels <= MOST_PIXELS);
    ensure!(fits, "{width}×{height} is over the limit of {} megapixels", MOST_PIXELS / 1_000_000);
    Ok(())
}

#[derive(Clone)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// Grey or RGB, with or without alpha, of 8 or 16 bits.
    pub color: ColorType,
    /// Row by row, with a pixel's channels side by side.
    pub samples: Vec<f32>,
    /// The ICC profile, without which a phone's photograph would change colour.
    pub profile: Option<Vec<u8>>,
}

impl Picture {
    /// An 8-bit picture: grey for one channel, RGB for three.
    pub fn from_fn<const CHANNELS: usize>(
        [width, height]: [usize; 2],
        pixel: impl Fn(usize, usize) -> [f32; CHANNELS],
    ) -> Self {
        let color = const { [ColorType::L8, ColorType::La8, ColorType::Rgb8][CHANNELS - 1] };
        let samples = (0..width * height).flat_map(|i| pixel(i % width, i / width)).collect();
        Self { width, height, color, samples, profile: None }
    }

    pub fn channels(&self) -> usize {
        self.color.channel_count().into()
    }

    /// Finds the format from the file's contents, not its name, and turns the picture upright.
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(path).map_err(|error| {
            let cause = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            anyhow!("cannot read {path:?}: {cause}")
        })
    }

    fn decode(path: &Path) -> Result<Self> {
        // The start of a file tells its format, so a video given by mistake is not read whole.
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        (&mut file).take(32).read_to_end(&mut bytes)?;
        let format = match image::guess_format(&bytes) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
            _ => bail!("it is neither a PNG nor a JPEG{}", advice(&bytes)),
        };
        file.read_to_end(&mut bytes)?;
        ensure!(format != ImageFormat::Jpeg || jpeg_is_whole(&bytes), "the JPEG is cut short");
        let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?;
        let (width, height) = decoder.dimensions();
        check_size(width.into(), height.into())?;
        // Memory is needed for the samples as floats, and for two copies in the file's own depth.
        let samples =
            u64::from(width) * u64::from(height) * u64::from(decoder.color_type().channel_count());
        memory::check_host(4 * samples + 2 * decoder.total_bytes())?;
        let (orientation, profile) = (decoder.orientation()?, decoder.icc_profile()?);
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);

        let (color, bytes) = (image.color(), image.as_bytes());
        let samples = if is_deep(color) {
            let words = bytes.as_chunks().0.iter().map(|&it| u16::from_ne_bytes(it));
            words.map(|it| f32::from(it) / 65535.0).collect()
        } else {
            bytes.iter().map(|&it| f32::from(it) / 255.0).collect()
        };
        // CMYK is decoded to RGB, and then its profile no longer applies.
        let space = if color.has_color() { b"RGB " } else { b"GRAY" };
        let profile = profile.filter(|it| it.get(16..20) == Some(space));
        let (width, height) = (image.width() as usize, image.height() as usize);
        Ok(Self { width, height, color, samples, profile })
    }

    /// Writes a PNG.
    pub fn write(&self, output: &Output) -> Result<()> {
        // A cast from a float saturates, which clamps to [0, 1].
        let bytes: Vec<u8> = if is_deep(self.color) {
            let words = self.samples.iter().map(|it| (it * 65535.0).round() as u16);
            words.flat_map(u16::to_ne_bytes).collect()
        } else {
            self.samples.iter().map(|it| (it * 255.0).round() as u8).collect()
        };
        let mut file = Vec::new();
        let mut encoder = PngEncoder::new(&mut file);
        if let Some(profile) = &self.profile {
            encoder.set_icc_profile(profile.clone())?;
        }
        encoder.write_image(&bytes, self.width as u32, self.height as u32, self.color.into())?;
        output.write(&file)
    }
}

/// Names the formats that phones and browsers save, often under a name that ends in `.jpg`.
fn advice(start: &[u8]) -> String {
    let format = match (start.get(4..12), image::guess_format(start)) {
        (Some(b"ftypheic" | b"ftypheix" | b"ftypmif1"), _) => "HEIC",
        (_, Ok(ImageFormat::Avif)) => "AVIF",
        (_, Ok(ImageFormat::WebP)) => "WebP",
        (_, Ok(ImageFormat::Tiff)) => "TIFF",
        (_, Ok(ImageFormat::Gif)) => "GIF",
        _ => return String::new(),
    };
    format!(", but {format}; save it as one of those first")
}

/// Whether a channel has 16 bits.
fn is_deep(color: ColorType) -> bool {
    color.bytes_per_pixel() > color.channel_count()
}

/// The decoder pads a broken download with grey and says nothing, so look for the end marker.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    // Step over the headers, since a thumbnail among them has an end marker too.
    let mut rest = &bytes[2..];
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length = if marker == 0xff { 1 } else { 2 + u16::from_be_bytes([high, low]) as usize };
        rest = rest.get(length..).unwrap_or_default();
    }
    rest.windows(2).any(|pair| pair == END_OF_IMAGE)
}
