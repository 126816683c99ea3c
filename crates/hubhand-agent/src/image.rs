//! Pictures for the model, checked beforehand so that a bad one cannot fail every request.

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;
use serde::{Deserialize, Serialize};

/// The tightest limits among the providers: 5 MB once encoded, and 8,000 pixels a side.
const MAX_BYTES: usize = 3_750_000;
const MAX_SIDE: usize = 8_000;

/// A picture in a format that providers read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file, in base64.
    pub base64: String,
}

/// Why a file cannot be shown to a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    /// The bytes are something else, whatever the file is called.
    #[error("it is not a PNG, JPEG, GIF or WebP image")]
    Format,
    /// Providers would refuse it.
    #[error("it is over {MAX_BYTES} bytes or {MAX_SIDE} pixels a side; attach a smaller copy")]
    TooLarge,
}

impl Image {
    /// Takes the type from the bytes, since names and headers often give the wrong one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ImageError> {
        let media_type = match imagesize::image_type(bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ => return Err(ImageError::Format),
        };
        let size = imagesize::blob_size(bytes).map_err(|_| ImageError::Format)?;
        if bytes.len() > MAX_BYTES || size.width.max(size.height) > MAX_SIDE {
            return Err(ImageError::TooLarge);
        }
        Ok(Self { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) })
    }
}
