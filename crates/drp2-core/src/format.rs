//! Texture and vertex formats, each described once.

/// How a format stores each channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// An unsigned integer that stands for 0 to 1.
    Unorm,
    /// A signed integer that stands for -1 to 1.
    Snorm,
    /// As `Unorm`, with the sRGB curve on red, green and blue.
    Srgb,
    /// A floating-point number.
    Float,
    /// An unsigned integer that stands for itself.
    Uint,
    /// A signed integer that stands for itself.
    Sint,
}

tokens! {
    /// The kind of number that a shader sees.
    ScalarKind { Float => "float", Uint => "unsigned integer", Sint => "signed integer" }
}

/// Columns: token, Vulkan's number, bytes, channels, channel encoding, whether DRP2 2.0 has it,
/// and the texels in a compressed block.
macro_rules! formats {
    ($(#[$meta:meta])* $name:ident {
        $($variant:ident => $token:literal, $number:literal, $bytes:literal, $channels:literal,
            $channel:ident, $standard:literal $(, $width:literal x $height:literal)?;)*
    }) => {
        tokens! { $(#[$meta])* #[non_exhaustive] $name { $($variant => $token),* } }

        impl $name {
            /// The `VkFormat` value, which DRP2's binary encodings use too.
            pub const fn number(self) -> u32 {
                match self { $(Self::$variant => $number),* }
            }

            /// The format with this [`number`](Self::number).
            pub const fn from_number(number: u32) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }

            /// The size of one block of texels, or of one vertex attribute.
            pub const fn size_bytes(self) -> u32 {
                match self { $(Self::$variant => $bytes),* }
            }

            /// The width and height, in texels, of the block that [`size_bytes`](Self::size_bytes) measures.
            pub const fn block_texels(self) -> (u32, u32) {
                match self { $(Self::$variant => (1 $(* $width)?, 1 $(* $height)?)),* }
            }

            /// How many channels it stores.
            pub const fn channels(self) -> u32 {
                match self { $(Self::$variant => $channels),* }
            }

            /// How it stores each channel.
            pub const fn channel(self) -> Channel {
                match self { $(Self::$variant => Channel::$channel),* }
            }

            /// Whether DRP2 2.0 has a token for it.
            pub const fn is_standard(self) -> bool {
                match self { $(Self::$variant => $standard),* }
            }

            /// The kind of number that a shader reads from it or writes to it.
            pub const fn scalar_kind(self) -> ScalarKind {
                match self.channel() {
                    Channel::Uint => ScalarKind::Uint,
                    Channel::Sint => ScalarKind::Sint,
                    _ => ScalarKind::Float,
                }
            }
        }
    };
}

formats! {
    /// The format of a texture's texels.
    TextureFormat {
        R8Unorm => "r8unorm", 9, 1, 1, Unorm, false;
        R8Snorm => "r8snorm", 10, 1, 1, Snorm, false;
        R8Uint => "r8uint", 13, 1, 1, Uint, false;
        R8Sint => "r8sint", 14, 1, 1, Sint, false;
        Rg8Unorm => "rg8unorm", 16, 2, 2, Unorm, false;
        Rg8Snorm => "rg8snorm", 17, 2, 2, Snorm, false;
        Rg8Uint => "rg8uint", 20, 2, 2, Uint, false;
        Rg8Sint => "rg8sint", 21, 2, 2, Sint, false;
        Rgba8Unorm => "rgba8unorm", 37, 4, 4, Unorm, true;
        Rgba8Snorm => "rgba8snorm", 38, 4, 4, Snorm, false;
        Rgba8Uint => "rgba8uint", 41, 4, 4, Uint, false;
        Rgba8Sint => "rgba8sint", 42, 4, 4, Sint, false;
        Rgba8UnormSrgb => "rgba8unorm-srgb", 43, 4, 4, Srgb, true;
        Bgra8Unorm => "bgra8unorm", 44, 4, 4, Unorm, true;
        Bgra8UnormSrgb => "bgra8unorm-srgb", 50, 4, 4, Srgb, true;
        Rgb10a2Unorm => "rgb10a2unorm", 64, 4, 4, Unorm, false;
        Rgb10a2Uint => "rgb10a2uint", 68, 4, 4, Uint, false;
        R16Unorm => "r16unorm", 70, 2, 1, Unorm, false;
        R16Snorm => "r16snorm", 71, 2, 1, Snorm, false;
        R16Uint => "r16uint", 74, 2, 1, Uint, false;
        R16Sint => "r16sint", 75, 2, 1, Sint, false;
        R16Float => "r16float", 76, 2, 1, Float, true;
        Rg16Unorm => "rg16unorm", 77, 4, 2, Unorm, false;
        Rg16Snorm => "rg16snorm", 78, 4, 2, Snorm, false;
        Rg16Uint => "rg16uint", 81, 4, 2, Uint, false;
        Rg16Sint => "rg16sint", 82, 4, 2, Sint, false;
        Rg16Float => "rg16float", 83, 4, 2, Float, false;
        Rgba16Unorm => "rgba16unorm", 91, 8, 4, Unorm, false;
        Rgba16Snorm => "rgba16snorm", 92, 8, 4, Snorm, false;
        Rgba16Uint => "rgba16uint", 95, 8, 4, Uint, false;
        Rgba16Sint => "rgba16sint", 96, 8, 4, Sint, false;
        Rgba16Float => "rgba16float", 97, 8, 4, Float, true;
        R32Uint => "r32uint", 98, 4, 1, Uint, true;
        R32Sint => "r32sint", 99, 4, 1, Sint, true;
        R32Float => "r32float", 100, 4, 1, Float, true;
        Rg32Uint => "rg32uint", 101, 8, 2, Uint, true;
        Rg32Sint => "rg32sint", 102, 8, 2, Sint, false;
        Rg32Float => "rg32float", 103, 8, 2, Float, false;
        Rgba32Uint => "rgba32uint", 107, 16, 4, Uint, false;
        Rgba32Sint => "rgba32sint", 108, 16, 4, Sint, false;
        Rgba32Float => "rgba32float", 109, 16, 4, Float, true;
        Rg11b10Ufloat => "rg11b10ufloat", 122, 4, 3, Float, false;
        Rgb9e5Ufloat => "rgb9e5ufloat", 123, 4, 3, Float, false;
        Depth16Unorm => "depth16unorm", 124, 2, 1, Unorm, false;
        Depth24Plus => "depth24plus", 125, 4, 1, Unorm, true;
        Depth32Float => "depth32float", 126, 4, 1, Float, true;
        Stencil8 => "stencil8", 127, 1, 1, Uint, false;
        Depth24PlusStencil8 => "depth24plus-stencil8", 129, 4, 1, Unorm, true;
        Depth32FloatStencil8 => "depth32float-stencil8", 130, 8, 1, Float, false;
        Bc1RgbaUnorm => "bc1-rgba-unorm", 133, 8, 4, Unorm, false, 4 x 4;
        Bc1RgbaUnormSrgb => "bc1-rgba-unorm-srgb", 134, 8, 4, Srgb, false, 4 x 4;
        Bc2RgbaUnorm => "bc2-rgba-unorm", 135, 16, 4, Unorm, false, 4 x 4;
        Bc2RgbaUnormSrgb => "bc2-rgba-unorm-srgb", 136, 16, 4, Srgb, false, 4 x 4;
        Bc3RgbaUnorm => "bc3-rgba-unorm", 137, 16, 4, Unorm, false, 4 x 4;
        Bc3RgbaUnormSrgb => "bc3-rgba-unorm-srgb", 138, 16, 4, Srgb, false, 4 x 4;
        Bc4RUnorm => "bc4-r-unorm", 139, 8, 1, Unorm, false, 4 x 4;
        Bc4RSnorm => "bc4-r-snorm", 140, 8, 1, Snorm, false, 4 x 4;
        Bc5RgUnorm => "bc5-rg-unorm", 141, 16, 2, Unorm, false, 4 x 4;
        Bc5RgSnorm => "bc5-rg-snorm", 142, 16, 2, Snorm, false, 4 x 4;
        Bc6hRgbUfloat => "bc6h-rgb-ufloat", 143, 16, 3, Float, false, 4 x 4;
        Bc6hRgbFloat => "bc6h-rgb-float", 144, 16, 3, Float, false, 4 x 4;
        Bc7RgbaUnorm => "bc7-rgba-unorm", 145, 16, 4, Unorm, false, 4 x 4;
        Bc7RgbaUnormSrgb => "bc7-rgba-unorm-srgb", 146, 16, 4, Srgb, false, 4 x 4;
        Etc2Rgb8Unorm => "etc2-rgb8unorm", 147, 8, 3, Unorm, false, 4 x 4;
        Etc2Rgb8UnormSrgb => "etc2-rgb8unorm-srgb", 148, 8, 3, Srgb, false, 4 x 4;
        Etc2Rgb8a1Unorm => "etc2-rgb8a1unorm", 149, 8, 4, Unorm, false, 4 x 4;
        Etc2Rgb8a1UnormSrgb => "etc2-rgb8a1unorm-srgb", 150, 8, 4, Srgb, false, 4 x 4;
        Etc2Rgba8Unorm => "etc2-rgba8unorm", 151, 16, 4, Unorm, false, 4 x 4;
        Etc2Rgba8UnormSrgb => "etc2-rgba8unorm-srgb", 152, 16, 4, Srgb, false, 4 x 4;
        EacR11Unorm => "eac-r11unorm", 153, 8, 1, Unorm, false, 4 x 4;
        EacR11Snorm => "eac-r11snorm", 154, 8, 1, Snorm, false, 4 x 4;
        EacRg11Unorm => "eac-rg11unorm", 155, 16, 2, Unorm, false, 4 x 4;
        EacRg11Snorm => "eac-rg11snorm", 156, 16, 2, Snorm, false, 4 x 4;
        Astc4x4Unorm => "astc-4x4-unorm", 157, 16, 4, Unorm, false, 4 x 4;
        Astc4x4UnormSrgb => "astc-4x4-unorm-srgb", 158, 16, 4, Srgb, false, 4 x 4;
        Astc5x4Unorm => "astc-5x4-unorm", 159, 16, 4, Unorm, false, 5 x 4;
        Astc5x4UnormSrgb => "astc-5x4-unorm-srgb", 160, 16, 4, Srgb, false, 5 x 4;
        Astc5x5Unorm => "astc-5x5-unorm", 161, 16, 4, Unorm, false, 5 x 5;
        Astc5x5UnormSrgb => "astc-5x5-unorm-srgb", 162, 16, 4, Srgb, false, 5 x 5;
        Astc6x5Unorm => "astc-6x5-unorm", 163, 16, 4, Unorm, false, 6 x 5;
        Astc6x5UnormSrgb => "astc-6x5-unorm-srgb", 164, 16, 4, Srgb, false, 6 x 5;
        Astc6x6Unorm => "astc-6x6-unorm", 165, 16, 4, Unorm, false, 6 x 6;
        Astc6x6UnormSrgb => "astc-6x6-unorm-srgb", 166, 16, 4, Srgb, false, 6 x 6;
        Astc8x5Unorm => "astc-8x5-unorm", 167, 16, 4, Unorm, false, 8 x 5;
        Astc8x5UnormSrgb => "astc-8x5-unorm-srgb", 168, 16, 4, Srgb, false, 8 x 5;
        Astc8x6Unorm => "astc-8x6-unorm", 169, 16, 4, Unorm, false, 8 x 6;
        Astc8x6UnormSrgb => "astc-8x6-unorm-srgb", 170, 16, 4, Srgb, false, 8 x 6;
        Astc8x8Unorm => "astc-8x8-unorm", 171, 16, 4, Unorm, false, 8 x 8;
        Astc8x8UnormSrgb => "astc-8x8-unorm-srgb", 172, 16, 4, Srgb, false, 8 x 8;
        Astc10x5Unorm => "astc-10x5-unorm", 173, 16, 4, Unorm, false, 10 x 5;
        Astc10x5UnormSrgb => "astc-10x5-unorm-srgb", 174, 16, 4, Srgb, false, 10 x 5;
        Astc10x6Unorm => "astc-10x6-unorm", 175, 16, 4, Unorm, false, 10 x 6;
        Astc10x6UnormSrgb => "astc-10x6-unorm-srgb", 176, 16, 4, Srgb, false, 10 x 6;
        Astc10x8Unorm => "astc-10x8-unorm", 177, 16, 4, Unorm, false, 10 x 8;
        Astc10x8UnormSrgb => "astc-10x8-unorm-srgb", 178, 16, 4, Srgb, false, 10 x 8;
        Astc10x10Unorm => "astc-10x10-unorm", 179, 16, 4, Unorm, false, 10 x 10;
        Astc10x10UnormSrgb => "astc-10x10-unorm-srgb", 180, 16, 4, Srgb, false, 10 x 10;
        Astc12x10Unorm => "astc-12x10-unorm", 181, 16, 4, Unorm, false, 12 x 10;
        Astc12x10UnormSrgb => "astc-12x10-unorm-srgb", 182, 16, 4, Srgb, false, 12 x 10;
        Astc12x12Unorm => "astc-12x12-unorm", 183, 16, 4, Unorm, false, 12 x 12;
        Astc12x12UnormSrgb => "astc-12x12-unorm-srgb", 184, 16, 4, Srgb, false, 12 x 12;
    }
}

formats! {
    /// The format of one vertex attribute.
    VertexFormat {
        Uint8 => "uint8", 13, 1, 1, Uint, true;
        Uint8x2 => "uint8x2", 20, 2, 2, Uint, true;
        Uint8x4 => "uint8x4", 41, 4, 4, Uint, true;
        Sint8 => "sint8", 14, 1, 1, Sint, false;
        Sint8x2 => "sint8x2", 21, 2, 2, Sint, true;
        Sint8x4 => "sint8x4", 42, 4, 4, Sint, true;
        Unorm8 => "unorm8", 9, 1, 1, Unorm, false;
        Unorm8x2 => "unorm8x2", 16, 2, 2, Unorm, true;
        Unorm8x4 => "unorm8x4", 37, 4, 4, Unorm, true;
        Unorm8x4Bgra => "unorm8x4-bgra", 44, 4, 4, Unorm, false;
        Snorm8 => "snorm8", 10, 1, 1, Snorm, false;
        Snorm8x2 => "snorm8x2", 17, 2, 2, Snorm, true;
        Snorm8x4 => "snorm8x4", 38, 4, 4, Snorm, true;
        Uint16 => "uint16", 74, 2, 1, Uint, false;
        Uint16x2 => "uint16x2", 81, 4, 2, Uint, true;
        Uint16x4 => "uint16x4", 95, 8, 4, Uint, true;
        Sint16 => "sint16", 75, 2, 1, Sint, false;
        Sint16x2 => "sint16x2", 82, 4, 2, Sint, true;
        Sint16x4 => "sint16x4", 96, 8, 4, Sint, true;
        Unorm16 => "unorm16", 70, 2, 1, Unorm, false;
        Unorm16x2 => "unorm16x2", 77, 4, 2, Unorm, true;
        Unorm16x4 => "unorm16x4", 91, 8, 4, Unorm, true;
        Snorm16 => "snorm16", 71, 2, 1, Snorm, false;
        Snorm16x2 => "snorm16x2", 78, 4, 2, Snorm, true;
        Snorm16x4 => "snorm16x4", 92, 8, 4, Snorm, true;
        Float16 => "float16", 76, 2, 1, Float, false;
        Float16x2 => "float16x2", 83, 4, 2, Float, true;
        Float16x4 => "float16x4", 97, 8, 4, Float, true;
        Float32 => "float32", 100, 4, 1, Float, true;
        Float32x2 => "float32x2", 103, 8, 2, Float, true;
        Float32x3 => "float32x3", 106, 12, 3, Float, true;
        Float32x4 => "float32x4", 109, 16, 4, Float, true;
        Uint32 => "uint32", 98, 4, 1, Uint, true;
        Uint32x2 => "uint32x2", 101, 8, 2, Uint, true;
        Uint32x3 => "uint32x3", 104, 12, 3, Uint, true;
        Uint32x4 => "uint32x4", 107, 16, 4, Uint, true;
        Sint32 => "sint32", 99, 4, 1, Sint, true;
        Sint32x2 => "sint32x2", 102, 8, 2, Sint, true;
        Sint32x3 => "sint32x3", 105, 12, 3, Sint, true;
        Sint32x4 => "sint32x4", 108, 16, 4, Sint, true;
        Unorm10_10_10_2 => "unorm10-10-10-2", 64, 4, 4, Unorm, true;
    }
}

impl TextureFormat {
    /// Whether a block holds several texels.
    pub const fn is_compressed(self) -> bool {
        self.block_texels().0 > 1
    }

    /// Whether it holds colour, and so neither depth nor stencil values.
    pub const fn is_color(self) -> bool {
        !self.has_depth() && !self.has_stencil()
    }

    /// Whether it holds depth.
    pub const fn has_depth(self) -> bool {
        self.has_private_layout() || matches!(self, Self::Depth16Unorm | Self::Depth32Float)
    }

    /// Whether it holds stencil values.
    pub const fn has_stencil(self) -> bool {
        matches!(self, Self::Stencil8 | Self::Depth24PlusStencil8 | Self::Depth32FloatStencil8)
    }

    /// Whether its bytes are the backend's choice, so that it cannot be copied.
    pub const fn has_private_layout(self) -> bool {
        matches!(self, Self::Depth24Plus | Self::Depth24PlusStencil8 | Self::Depth32FloatStencil8)
    }

    /// Whether blue comes first in memory.
    pub const fn is_bgra(self) -> bool {
        matches!(self, Self::Bgra8Unorm | Self::Bgra8UnormSrgb)
    }

    /// The bits of each stored channel, lowest first, in a format that is not compressed. A shared
    /// exponent is not counted.
    pub const fn channel_bits(self, index: usize) -> u32 {
        match self {
            Self::Rgb10a2Unorm | Self::Rgb10a2Uint => [10, 10, 10, 2][index],
            Self::Rg11b10Ufloat => [11, 11, 10, 0][index],
            Self::Rgb9e5Ufloat => [9, 9, 9, 0][index],
            Self::Depth32FloatStencil8 => 32,
            _ => 8 * self.size_bytes() / self.channels(),
        }
    }

    /// The format that differs from this one only in the sRGB curve.
    pub const fn srgb_twin(self) -> Option<Self> {
        // In Vulkan's numbering an sRGB format comes this far after its twin.
        let distance = if self.is_compressed() { 1 } else { 6 };
        match (self.channel(), Self::from_number(self.number() + distance)) {
            (Channel::Srgb, _) => Self::from_number(self.number() - distance),
            (Channel::Unorm, Some(twin)) if matches!(twin.channel(), Channel::Srgb) => Some(twin),
            _ => None,
        }
    }

    /// The size of one tightly packed row of blocks.
    pub const fn row_bytes(self, width: u32) -> u64 {
        width.div_ceil(self.block_texels().0) as u64 * self.size_bytes() as u64
    }

    /// How many rows of blocks cover `height` texels.
    pub const fn rows(self, height: u32) -> u32 {
        height.div_ceil(self.block_texels().1)
    }
}

#[cfg(test)]
mod tests {
    use super::TextureFormat;

    #[test]
    fn twins_differ_only_in_the_suffix_of_their_tokens() {
        for format in TextureFormat::ALL {
            let token = format.token();
            let other = token.strip_suffix("-srgb").map_or(format!("{token}-srgb"), str::to_owned);
            let twin = TextureFormat::ALL.iter().copied().find(|twin| twin.token() == other);
            assert_eq!(format.srgb_twin(), twin, "{format}");
        }
    }
}
