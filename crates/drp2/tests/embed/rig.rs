//! A host with a spy, and short ways to lend its objects.

use std::{
    fmt::Display,
    io::Write,
    sync::{LazyLock, Mutex, PoisonError, mpsc},
    thread,
    time::Duration,
};

pub(crate) use drp2::{
    interop::{
        ash::vk::{self, ImageLayout as Layout},
        *,
    },
    *,
};

pub(crate) use crate::{
    example::host::{Commands, Host, Image, Semaphore},
    spy::{self, Deed},
    support::{COVER, TRANSFER, read_words, record, refusal, shader, submit, words},
};

pub(crate) type Device = drp2::Device<backend::Vulkan>;

pub(crate) const READ_WRITE: Grant = Grant::READ.union(Grant::WRITE);
pub(crate) const SAMPLED: Layout = Layout::SHADER_READ_ONLY_OPTIMAL;
pub(crate) const DRAWN: Layout = Layout::COLOR_ATTACHMENT_OPTIMAL;
pub(crate) const SOURCE: Layout = Layout::TRANSFER_SRC_OPTIMAL;
pub(crate) const DESTINATION: Layout = Layout::TRANSFER_DST_OPTIMAL;

/// What the host puts in its images, which are two texels wide. They are valid depths too.
pub(crate) const HOSTS: [u8; 8] = [10, 20, 30, 40, 50, 60, 70, 60];
pub(crate) const WHITE: Color = Color::new(1.0, 1.0, 1.0, 1.0);
/// [`HOSTS`], with the first texel drawn over.
pub(crate) const HALF_WHITE: [u8; 8] = [255, 255, 255, 255, 50, 60, 70, 60];

pub(crate) struct Rig<'a> {
    pub(crate) host: &'a Host,
    spied: ash::Device,
}

/// A driver call on any thread may wait for a queue that a test holds up, so tests take turns.
static TURN: Mutex<()> = Mutex::new(());

/// Runs `test` on the host that most tests share.
pub(crate) fn on_host(test: impl FnOnce(&Rig) -> Result) {
    static HOST: LazyLock<Host> = LazyLock::new(Host::new);
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    spy_on(&HOST, test);
}

/// Runs `test` on a host of its own, which is destroyed afterwards.
pub(crate) fn on_new_host(make: fn() -> Host, test: impl FnOnce(&Rig) -> Result) {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    spy_on(&make(), test);
}

fn spy_on(host: &Host, test: impl FnOnce(&Rig) -> Result) {
    test(&Rig { host, spied: spy::install(host) }).unwrap();
    spy::dismiss();
}

/// Says what was not run, past the harness's capture of output.
pub(crate) fn not_run(what: impl Display) {
    std::io::stderr().write_all(format!("NOT RUN: {what}\n").as_bytes()).unwrap();
}

pub(crate) fn truly<T>(statement: T) -> Vouched<T> {
    // SAFETY: the tests describe their objects as they are, which the validation layer checks.
    unsafe { vouch(statement) }
}

impl<'a> Rig<'a> {
    pub(crate) fn describe<T>(&self, with: impl FnOnce(HostDevice) -> T) -> T {
        self.host.describe(|device| with(HostDevice { device: &self.spied, ..device }))
    }

    pub(crate) fn device(&self) -> Device {
        self.describe(|device| Device::borrow(truly(device))).unwrap()
    }

    /// An image with every usage that holds [`HOSTS`], in `layout`.
    pub(crate) fn image(&self, layout: Layout) -> Image<'a> {
        use vk::ImageUsageFlags as Usage;
        let shaders = Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT;
        let image = self.host.image(2, 1, shaders | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        self.fill(&image, layout);
        image
    }

    pub(crate) fn fill(&self, image: &Image, layout: Layout) {
        let texels = self.buffer(&HOSTS.repeat(image.info.array_layers as usize));
        self.host.run(|commands| {
            commands.transition(image, Layout::UNDEFINED, DESTINATION);
            let (device, raw, region) = (&self.host.device, commands.raw, image.region());
            // SAFETY: the buffer holds the region, and the layout has just been set.
            unsafe {
                device.cmd_copy_buffer_to_image(raw, texels.raw, image.raw, DESTINATION, &region)
            };
            commands.transition(image, DESTINATION, layout);
        });
    }

    /// For copies and for storage.
    pub(crate) fn buffer(&self, bytes: &[u8]) -> crate::example::host::Buffer<'a> {
        use vk::BufferUsageFlags as Usage;
        self.host.buffer(Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::STORAGE_BUFFER, bytes)
    }

    /// Brings a timeline from 0 to 1 after `work`, or sooner if that fails or hangs.
    pub(crate) fn before_opening<T>(&self, gate: &Semaphore, work: impl FnOnce() -> T) -> T {
        let (device, gate) = (&self.host.device, gate.raw);
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                let _ = ended.recv_timeout(Duration::from_secs(20));
                let open = vk::SemaphoreSignalInfo::default().semaphore(gate).value(1);
                // SAFETY: the timeline is at 0, and any pending signal is above 1.
                unsafe { device.signal_semaphore(&open) }.unwrap();
            });
            work()
        })
    }

    /// Runs `work` in a command buffer of the host's, which is submitted and waited for or dropped.
    pub(crate) fn hosted<T>(
        &self,
        device: &mut Device,
        is_submitted: bool,
        work: impl FnOnce(&mut Device) -> Result<T>,
    ) -> Result<T> {
        let commands = self.host.commands();
        let (recorded, output) = device.record_into(truly(HostCommands(commands.raw)), work)?;
        let mut fate = Fate::Dropped;
        if is_submitted {
            commands.submit(&[], &[]);
            fate = Fate::SubmittedWithFence(commands.fence);
        }
        let serial = device.report(recorded, truly(fate))?;
        device.wait(serial).and(output)
    }
}

/// A texture of ours, of the shape of the host's images.
pub(crate) fn texture(device: &mut Device) -> Result<Texture> {
    device.create_texture("ours", &desc())
}

pub(crate) fn desc() -> TextureDesc {
    TextureDesc::d2(2, 1, TextureFormat::Rgba8Unorm, TextureUsage::all())
}

pub(crate) fn pass(encoder: &mut Encoder, color: ColorAttachment) -> Result {
    encoder.render_pass("", &RenderPassDesc::colors(&[color])).map(drop)
}

/// Draws white over the first texel of a target, and keeps the rest.
pub(crate) struct Brush(RenderPipeline);

impl Brush {
    pub(crate) fn new(device: &mut Device) -> Result<Self> {
        let white = "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }";
        let vertex = shader(device, ShaderStage::Vertex, COVER)?;
        let desc = RenderPipelineDesc::new(vertex, shader(device, ShaderStage::Fragment, white)?);
        device.create_render_pipeline("brush", &desc).map(Self)
    }

    pub(crate) fn pass<'a>(
        &self,
        encoder: &'a mut Encoder,
        target: Texture,
    ) -> Result<RenderPass<'a>> {
        let keep = [ColorAttachment::keep(target)];
        let mut pass = encoder.render_pass("brush", &RenderPassDesc::colors(&keep))?;
        pass.set_pipeline(self.0)?;
        pass.set_scissor(Rect { x: 0, y: 0, width: 1, height: 1 })?;
        Ok(pass)
    }

    pub(crate) fn draw(&self, encoder: &mut Encoder, target: Texture) -> Result {
        self.pass(encoder, target)?.draw(0..3, 0..1)
    }
}

/// A compute shader with one bind group.
pub(crate) struct Kernel(BindGroupLayout, ComputePipeline);

impl Kernel {
    pub(crate) fn new(device: &mut Device, types: &[BindingType], code: &str) -> Result<Self> {
        let entry = |(binding, &ty)| LayoutEntry::new(binding, ty, ShaderStages::COMPUTE);
        let entries: Vec<_> = (0..).zip(types).map(entry).collect();
        let layout = device.create_bind_group_layout("", &entries)?;
        let shader = shader(device, ShaderStage::Compute, code)?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
        Ok(Self(layout, device.create_compute_pipeline("", &desc)?))
    }

    /// Puts a texture's two texels into a buffer.
    pub(crate) fn sampler(device: &mut Device) -> Result<Self> {
        let code = "@group(0) @binding(0) var image: texture_2d<f32>;
            @group(0) @binding(1) var<storage, read_write> texels: array<u32, 2>;
            @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) x: u32) {
                texels[x] = pack4x8unorm(textureLoad(image, vec2u(x, 0), 0));
            }";
        Self::new(device, &[BindingType::SampledTexture, BindingType::StorageBuffer], code)
    }

    /// Adds one to the first word of a buffer.
    pub(crate) fn increment(device: &mut Device) -> Result<Self> {
        let code = "@group(0) @binding(0) var<storage, read_write> count: u32;
            @compute @workgroup_size(1) fn main() { count += 1; }";
        Self::new(device, &[BindingType::StorageBuffer], code)
    }

    pub(crate) fn bind(&self, device: &mut Device, all: &[BindingResource]) -> Result<BindGroup> {
        let entries: Vec<_> = (0..).zip(all).map(|(at, &it)| BindGroupEntry::new(at, it)).collect();
        device.create_bind_group("", self.0, &entries)
    }

    pub(crate) fn dispatch(&self, encoder: &mut Encoder, group: BindGroup) -> Result {
        let mut pass = encoder.compute_pass("")?;
        pass.set_pipeline(self.1)?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(1, 1, 1)
    }

    pub(crate) fn run(&self, device: &mut Device, all: &[BindingResource]) -> Result {
        let group = self.bind(device, all)?;
        submit(device, |encoder| self.dispatch(encoder, group)).and(device.release(group))
    }
}

pub(crate) fn storage(device: &mut Device, size_bytes: u64) -> Result<Buffer> {
    device.create_buffer("ours", size_bytes, TRANSFER | BufferUsage::STORAGE)
}
