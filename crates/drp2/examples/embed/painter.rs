//! The host's own draws, in plain ash: a sheet of graph paper, and a window frame over everything.

use drp2::interop::ash::vk;

use super::host::{Commands, FORMAT, Host, Image};

pub(crate) const LAYOUT: vk::ImageLayout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;

/// Which part of `painter.wgsl` to draw.
#[derive(Clone, Copy)]
pub(crate) enum Layer {
    Paper,
    Frame,
}

pub(crate) struct Painter<'a> {
    host: &'a Host,
    pipeline: vk::Pipeline,
    layout: vk::PipelineLayout,
    views: Vec<vk::ImageView>,
    size: vk::Extent2D,
}

fn spirv() -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(include_str!("painter.wgsl")).unwrap();
    let info =
        naga::valid::Validator::new(Default::default(), Default::default()).validate(&module);
    naga::back::spv::write_vec(&module, &info.unwrap(), &Default::default(), None).unwrap()
}

impl<'a> Painter<'a> {
    /// For images of one size.
    pub(crate) fn new(host: &'a Host, images: &[&Image]) -> Self {
        let vk::Extent3D { width, height, .. } = images[0].info.extent;
        let (device, size) = (&host.device, vk::Extent2D { width, height });
        let viewport = vk::Viewport::default().width(width as f32).height(height as f32);
        let (viewports, scissors) = ([viewport], [size.into()]);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports);
        let viewport = viewport.scissors(&scissors);
        let input = Default::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let targets = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let mut formats =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
        let code = spirv();
        // SAFETY: the descriptions are whole and suit each other, and the images can be drawn to.
        unsafe {
            let module = vk::ShaderModuleCreateInfo::default().code(&code);
            let module = device.create_shader_module(&module, None).unwrap();
            let stage = vk::PipelineShaderStageCreateInfo::default().module(module);
            let stages = [
                stage.stage(vk::ShaderStageFlags::VERTEX).name(c"cover"),
                stage.stage(vk::ShaderStageFlags::FRAGMENT).name(c"paint"),
            ];
            let layout = device.create_pipeline_layout(&Default::default(), None).unwrap();
            let info = vk::GraphicsPipelineCreateInfo::default()
                .stages(&stages)
                .vertex_input_state(&input)
                .input_assembly_state(&assembly)
                .viewport_state(&viewport)
                .rasterization_state(&raster)
                .multisample_state(&samples)
                .color_blend_state(&blend)
                .layout(layout)
                .push_next(&mut formats);
            let pipeline = device.create_graphics_pipelines(Default::default(), &[info], None);
            device.destroy_shader_module(module, None);
            let view = |image: &&Image| {
                let info = vk::ImageViewCreateInfo::default().image(image.raw).format(FORMAT);
                let info = info.view_type(vk::ImageViewType::TYPE_2D);
                device.create_image_view(&info.subresource_range(image.range()), None).unwrap()
            };
            let views = images.iter().map(view).collect();
            Self { host, pipeline: pipeline.unwrap()[0], layout, views, size }
        }
    }

    /// Draws over one of the images, which is in [`LAYOUT`].
    pub(crate) fn draw(&self, commands: &Commands, image: usize, layer: Layer) {
        let color = vk::RenderingAttachmentInfo::default().image_view(self.views[image]);
        let colors = [color.image_layout(LAYOUT).load_op(vk::AttachmentLoadOp::LOAD)];
        let pass = vk::RenderingInfo::default().render_area(self.size.into()).layer_count(1);
        let (device, commands) = (&self.host.device, commands.raw);
        // SAFETY: the command buffer is recording outside a pass, and the pipeline is bound anew.
        unsafe {
            device.cmd_begin_rendering(commands, &pass.color_attachments(&colors));
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            device.cmd_draw(commands, 3, 1, 0, layer as u32);
            device.cmd_end_rendering(commands);
        }
    }
}

impl Drop for Painter<'_> {
    fn drop(&mut self) {
        let device = &self.host.device;
        // SAFETY: every frame has been waited for.
        unsafe {
            self.views.iter().for_each(|&view| device.destroy_image_view(view, None));
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
        }
    }
}
