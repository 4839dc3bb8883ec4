//! Draws a triangle, and saves it as `target/triangle.png`.

use drp2::{
    Color, ColorAttachment, Device, RenderPassDesc, RenderPipelineDesc, ShaderDesc, ShaderStage,
    TextureDesc, TextureFormat, TextureUsage,
};

const SIZE: u32 = 512;
const SHADER: &str = "
struct Corner { @builtin(position) position: vec4f, @location(0) color: vec3f }

@vertex fn corner(@builtin(vertex_index) index: u32) -> Corner {
    let positions = array(vec2f(-0.8, -0.7), vec2f(0.8, -0.7), vec2f(0, 0.7));
    return Corner(vec4f(positions[index], 0, 1), vec3f(vec3u(0, 1, 2) == vec3u(index)));
}

@fragment fn paint(in: Corner) -> @location(0) vec4f { return vec4f(in.color, 1); }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut device = Device::open()?;
    let (format, usage) = (TextureFormat::Rgba8UnormSrgb, TextureUsage::RENDER_ATTACHMENT);
    let target = device.create_texture("target", &TextureDesc::d2(SIZE, SIZE, format, usage))?;
    let mut shader =
        |stage, name| device.create_shader_module(name, &ShaderDesc::wgsl(stage, SHADER, name));
    let vertex = shader(ShaderStage::Vertex, "corner")?;
    let desc = RenderPipelineDesc::new(vertex, shader(ShaderStage::Fragment, "paint")?);
    let pipeline = device.create_render_pipeline("triangle", &desc)?;

    let mut encoder = device.encoder("frame")?;
    let colors = [ColorAttachment::clear(target, Color::BLACK)];
    let mut pass = encoder.render_pass("main", &RenderPassDesc::colors(&colors))?;
    pass.set_pipeline(pipeline)?;
    pass.draw(0..3, 0..1)?;
    pass.end();
    device.submit([encoder.finish()?])?;

    let picture = device.read_texture(target)?;
    std::fs::create_dir_all("target")?;
    let mut png = png::Encoder::new(std::fs::File::create("target/triangle.png")?, SIZE, SIZE);
    png.set_color(png::ColorType::Rgba);
    png.write_header()?.write_image_data(&picture.texels)?;
    println!("Saved target/triangle.png, drawn on {}", device.adapter().name);
    Ok(())
}
