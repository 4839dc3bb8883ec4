//! The structs of the handshake, textures, shaders, transfers and submissions.

use std::borrow::Cow;

use drp2_core::{
    Extent3d, Origin3d, Result, ShaderFormat, ShaderStage, TextureDimension, TextureFormat,
    TextureUsage,
    command::{schema::FIELD_VALUE, *},
    require,
};

use super::{
    Body, Payload,
    field::{Field, Reader, Unkeyed, Writer, fits, is_keyed, unknown},
};

/// Format 0 stands for this one.
const DEFAULT_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

/// The only entry point that a struct can name.
const ENTRY_POINT: &str = "main";

structs! {
    Hello, align 1 { name: String };
    HelloReply, align 1 { name: String };
    BufferWrite, align 8 { buffer_id: Id, offset: u64, size: u64 };
    TextureRead, align 8 {
        encoder_id: Id,
        src_texture_id: Id,
        dst_buffer_id: Id,
        dst_offset: u64,
        width: u32,
        height: u32,
        bytes_per_row: u32,
        rows_per_image: u32,
    };
    Submit, align 8 {
        command_buffer_id: Id,
        submission_id: Id,
        has_readback: bool,
        buffer_id: Id,
        offset: u64,
        size: u64,
        data_base64: Unkeyed<String>,
    };
    SubmitReply, align 8 { submit: Submit = "" };
    Texture, align 8 {
        id: Id,
        width: u32,
        height: u32,
        depth: u32,
        format: Option<u32>,
        usage: TextureUsage,
        sample_count: Option<u32>,
        color_role: Option<u32>,
    };
    TextureWrite, align 8 {
        texture_id: Id,
        mip_level: u32,
        origin: Origin3d = "origin_",
        size: Extent3d = "",
        bytes_per_row: u32,
        rows_per_image: u32,
    };
    Shader, align 8 {
        id: Id,
        stage: ShaderStage,
        format: ShaderFormat,
        builtin_family: Option<String>,
        builtin_variant: Option<String>,
        builtin_version: Option<u32>,
        payload_kind: PayloadKind,
        payload_size: Unkeyed<u64>,
    };
}

/// Whether a shader is text. It is written for Datoviz's sake; here the format decides.
struct PayloadKind {
    is_text: bool,
}

impl Field for PayloadKind {
    fn read(reader: &mut impl Reader) -> Result<Self> {
        Unkeyed::<u32>::read(reader).map(|Unkeyed(kind)| Self { is_text: kind == 1 })
    }

    fn write(&self, writer: &mut impl Writer) -> Result {
        let (number, word) = if self.is_text { (1_u32, "shader_code") } else { (2, "bytes") };
        if is_keyed(writer) { writer.text(word) } else { number.write(writer) }
    }
}

pub(super) fn texture_format(number: u32) -> Result<TextureFormat> {
    let format =
        if number == 0 { Some(DEFAULT_FORMAT) } else { TextureFormat::from_number(number) };
    format.ok_or_else(|| unknown("format", number))
}

/// Zeros and empty strings mean that a `builtin_*` field is absent.
pub(super) fn given<T: Default + PartialEq>(value: Option<T>) -> Option<T> {
    value.filter(|value| *value != T::default())
}

fn payload_size(payload: &[u8], expected: u128) -> Result {
    require!(
        payload.len() as u128 == expected,
        FIELD_VALUE.error().detail("the payload's size").expected(expected, payload.len())
    );
    Ok(())
}

fn narrow_row(bytes_per_row: u64) -> Result<u32> {
    fits(bytes_per_row <= u32::MAX.into(), "bytes_per_row").map(|()| bytes_per_row as u32)
}

fn plain_handshake(version: Version, features: &Features, name: &str) -> Result<String> {
    fits(
        Version { patch: version.patch.filter(|&p| p > 0), ..version } == Version::CURRENT,
        "version",
    )?;
    fits([Features::default(), Features::Bits(0)].contains(features), "*_features")?;
    Ok(name.to_owned())
}

impl Body<'_, HelloRenderer> for Hello {
    fn into_command(self, _: Payload) -> Result<HelloRenderer> {
        let (version, requested_features) = (Version::CURRENT, Features::default());
        Ok(HelloRenderer { version, client_name: self.name, requested_features })
    }

    fn from_command(hello: &HelloRenderer) -> Result<Self> {
        let HelloRenderer { version, client_name, requested_features } = hello;
        Ok(Self { name: plain_handshake(*version, requested_features, client_name)? })
    }
}

impl Body<'_, RendererHelloReply> for HelloReply {
    fn into_command(self, _: Payload) -> Result<RendererHelloReply> {
        Ok(RendererHelloReply {
            version: Version::CURRENT,
            status: HandshakeStatus::Ok,
            renderer_name: self.name,
            enabled_features: Features::default(),
        })
    }

    fn from_command(reply: &RendererHelloReply) -> Result<Self> {
        let RendererHelloReply { version, status, renderer_name, enabled_features } = reply;
        fits(*status == HandshakeStatus::Ok, "status")?;
        Ok(Self { name: plain_handshake(*version, enabled_features, renderer_name)? })
    }
}

fn dimension_of(depth: u32) -> TextureDimension {
    if depth > 1 { TextureDimension::D3 } else { TextureDimension::D2 }
}

impl Body<'_, CreateTexture> for Texture {
    fn into_command(self, _: Payload) -> Result<CreateTexture> {
        let role = given(self.color_role).map(|role| numbered!(ColorRole, "color_role", role));
        Ok(CreateTexture {
            id: self.id,
            dimension: dimension_of(self.depth),
            width: self.width,
            height: self.height,
            depth: self.depth.max(1),
            format: texture_format(self.format.unwrap_or(0))?,
            usage: self.usage,
            mip_level_count: 1,
            sample_count: given(self.sample_count).unwrap_or(1),
            color_role: role.transpose()?,
            label: String::new(),
        })
    }

    fn from_command(texture: &CreateTexture) -> Result<Self> {
        let &CreateTexture { id, width, height, depth, usage, .. } = texture;
        fits(texture.dimension == dimension_of(depth), "dimension")?;
        fits(texture.mip_level_count == 1, "mip_level_count")?;
        fits(texture.label.is_empty(), "label")?;
        let (format, sample_count) = (Some(texture.format.number()), Some(texture.sample_count));
        let color_role = Some(texture.color_role.map_or(0, |role| role as u32));
        Ok(Self { id, width, height, depth, format, usage, sample_count, color_role })
    }
}

/// Shader text without the NUL that ends it.
fn shader_text(payload: Payload<'_>) -> Result<Cow<'_, str>> {
    let length = payload.iter().position(|&byte| byte == 0).unwrap_or(payload.len());
    let text = match payload {
        Cow::Borrowed(bytes) => str::from_utf8(&bytes[..length]).map(Cow::Borrowed),
        Cow::Owned(bytes) => str::from_utf8(&bytes[..length]).map(|text| text.to_owned().into()),
    };
    text.map_err(|_| FIELD_VALUE.error().detail("shader text must be UTF-8"))
}

impl<'a> Body<'a, CreateShaderModule<'a>> for Shader {
    fn into_command(self, payload: Payload<'a>) -> Result<CreateShaderModule<'a>> {
        let code = match self.format {
            ShaderFormat::Spirv => ShaderCode::Binary(Bytes(payload)),
            _ => ShaderCode::Text(shader_text(payload)?),
        };
        let names = given(self.builtin_family).zip(given(self.builtin_variant));
        let (names, builtin_version) = names.zip(given(self.builtin_version)).unzip();
        let (builtin_family, builtin_variant) = names.unzip();
        Ok(CreateShaderModule {
            id: self.id,
            stage: self.stage,
            format: self.format,
            entry_point: ENTRY_POINT.to_owned(),
            code,
            required_features: Vec::new(),
            builtin_family,
            builtin_variant,
            builtin_version,
            label: String::new(),
        })
    }

    fn from_command(module: &'a CreateShaderModule<'a>) -> Result<Self> {
        fits(module.entry_point == ENTRY_POINT, "entry_point")?;
        fits(module.required_features.is_empty(), "required_features")?;
        fits(module.label.is_empty(), "label")?;
        Ok(Self {
            id: module.id,
            stage: module.stage,
            format: module.format,
            builtin_family: module.builtin_family.clone(),
            builtin_variant: module.builtin_variant.clone(),
            builtin_version: module.builtin_version,
            payload_kind: PayloadKind { is_text: matches!(module.code, ShaderCode::Text(_)) },
            payload_size: Unkeyed(Self::payload(module)?.map_or(0, |code| code.len() as u64)),
        })
    }

    fn payload(module: &'a CreateShaderModule<'a>) -> Result<Option<Payload<'a>>> {
        Ok(Some(match &module.code {
            ShaderCode::Binary(bytes) => Cow::Borrowed(bytes),
            ShaderCode::Text(text) => {
                fits(!text.contains('\0'), "code")?;
                Cow::Owned([text.as_bytes(), &[0]].concat())
            }
        }))
    }
}

impl<'a> Body<'a, WriteBuffer<'a>> for BufferWrite {
    fn into_command(self, payload: Payload<'a>) -> Result<WriteBuffer<'a>> {
        let Self { buffer_id, offset, size } = self;
        payload_size(&payload, size.into())?;
        Ok(WriteBuffer { buffer_id, offset, size, data: Bytes(payload) })
    }

    fn from_command(write: &WriteBuffer) -> Result<Self> {
        let &WriteBuffer { buffer_id, offset, size, ref data } = write;
        payload_size(data, size.into())?;
        Ok(Self { buffer_id, offset, size })
    }

    fn payload(write: &'a WriteBuffer<'a>) -> Result<Option<Payload<'a>>> {
        Ok(Some(Cow::Borrowed(&write.data)))
    }
}

impl TextureWrite {
    /// Datoviz pads every row and image, the last ones included.
    fn padded_bytes(&self) -> u128 {
        [self.bytes_per_row, self.rows_per_image, self.size.depth].map(u128::from).iter().product()
    }
}

impl<'a> Body<'a, WriteTexture<'a>> for TextureWrite {
    fn into_command(self, payload: Payload<'a>) -> Result<WriteTexture<'a>> {
        payload_size(&payload, self.padded_bytes())?;
        let Self { texture_id, mip_level, origin, size, bytes_per_row, rows_per_image } = self;
        let (bytes_per_row, data) = (bytes_per_row.into(), Bytes(payload));
        Ok(WriteTexture {
            texture_id,
            mip_level,
            origin,
            size,
            bytes_per_row,
            rows_per_image,
            data,
        })
    }

    fn from_command(write: &WriteTexture) -> Result<Self> {
        let &WriteTexture { texture_id, mip_level, origin, size, .. } = write;
        let bytes_per_row = narrow_row(write.bytes_per_row)?;
        let rows_per_image = if size.depth == 1 { size.height } else { write.rows_per_image };
        let rows_per_image = rows_per_image.max(write.rows_per_image);
        Ok(Self { texture_id, mip_level, origin, size, bytes_per_row, rows_per_image })
    }

    fn payload(write: &'a WriteTexture<'a>) -> Result<Option<Payload<'a>>> {
        let padded = Self::from_command(write)?.padded_bytes();
        let allowed = write.data.len() as u128..=crate::MAX_FRAME_BYTES.into();
        fits(allowed.contains(&padded), "data")?;
        let mut payload = Cow::Borrowed(&*write.data);
        if payload.len() < padded as usize {
            payload.to_mut().resize(padded as usize, 0);
        }
        Ok(Some(payload))
    }
}

impl Body<'_, CopyTextureToBuffer> for TextureRead {
    fn into_command(self, _: Payload) -> Result<CopyTextureToBuffer> {
        Ok(CopyTextureToBuffer {
            encoder_id: self.encoder_id,
            src_texture_id: self.src_texture_id,
            src_mip_level: 0,
            src_origin: Origin3d::default(),
            size: Extent3d::d2(self.width, self.height),
            dst_buffer_id: self.dst_buffer_id,
            dst_offset: self.dst_offset,
            bytes_per_row: self.bytes_per_row.into(),
            rows_per_image: self.rows_per_image,
        })
    }

    fn from_command(copy: &CopyTextureToBuffer) -> Result<Self> {
        fits(copy.src_mip_level == 0, "src_mip_level")?;
        fits(copy.src_origin == Origin3d::default(), "src_origin")?;
        fits(copy.size.depth == 1, "size.depth")?;
        Ok(Self {
            encoder_id: copy.encoder_id,
            src_texture_id: copy.src_texture_id,
            dst_buffer_id: copy.dst_buffer_id,
            dst_offset: copy.dst_offset,
            width: copy.size.width,
            height: copy.size.height,
            bytes_per_row: narrow_row(copy.bytes_per_row)?,
            rows_per_image: copy.rows_per_image,
        })
    }
}

impl Submit {
    fn new(
        command_buffer_id: Id,
        submission_id: Id,
        readbacks: &[ReadbackRequest],
    ) -> Result<Self> {
        fits(readbacks.len() <= 1, "readbacks")?;
        let none = ReadbackRequest { buffer_id: 0, offset: 0, size: 0 };
        let &ReadbackRequest { buffer_id, offset, size } = readbacks.first().unwrap_or(&none);
        let (has_readback, data_base64) = (!readbacks.is_empty(), Unkeyed::default());
        Ok(Self {
            command_buffer_id,
            submission_id,
            has_readback,
            buffer_id,
            offset,
            size,
            data_base64,
        })
    }
}

impl Body<'_, QueueSubmit> for Submit {
    fn into_command(self, _: Payload) -> Result<QueueSubmit> {
        let Self { submission_id, has_readback, buffer_id, offset, size, .. } = self;
        Ok(QueueSubmit {
            command_buffer_ids: vec![self.command_buffer_id],
            submission_id: (has_readback || submission_id != 0).then_some(submission_id),
            readbacks: Vec::from_iter(has_readback.then_some(ReadbackRequest {
                buffer_id,
                offset,
                size,
            })),
        })
    }

    fn from_command(submit: &QueueSubmit) -> Result<Self> {
        let QueueSubmit { command_buffer_ids, submission_id, readbacks } = submit;
        fits(command_buffer_ids.len() == 1, "command_buffer_ids")?;
        Self::new(command_buffer_ids[0], submission_id.unwrap_or(0), readbacks)
    }
}

impl Body<'_, QueueSubmitReply> for SubmitReply {
    fn into_command(self, _: Payload) -> Result<QueueSubmitReply> {
        let Submit { submission_id, buffer_id, offset, size, data_base64, .. } = self.submit;
        let result =
            ReadbackResult { buffer_id, offset, size, data: ReplyData::Scripted(data_base64.0) };
        Ok(QueueSubmitReply {
            submission_id,
            readbacks: Vec::from_iter((size > 0).then_some(result)),
        })
    }

    fn from_command(reply: &QueueSubmitReply) -> Result<Self> {
        let requests: Vec<_> = reply.readbacks.iter().map(ReadbackResult::request).collect();
        let mut submit = Submit::new(0, reply.submission_id, &requests)?;
        submit.data_base64.0 = match reply.readbacks.first().map(|result| &result.data) {
            Some(ReplyData::Read(bytes)) => base64_simd::STANDARD.encode_to_string(&**bytes),
            Some(ReplyData::Scripted(text)) => text.clone(),
            None => String::new(),
        };
        fits(submit.data_base64.0.len() < super::bytes::TEXT_BYTES, "readbacks.data")?;
        Ok(Self { submit })
    }
}
