//! Stands between the backend and the driver's swapchains, to inject results and to watch the
//! semaphores. Its state is the thread's.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the window tests need X11"))]

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    ffi::{CStr, c_char},
    mem::transmute,
};

use ash::{khr, vk};

#[derive(Default)]
pub(super) struct Presenter {
    /// What the next acquires and presents give.
    pub acquires: VecDeque<vk::Result>,
    pub presents: VecDeque<vk::Result>,
    pub created: usize,
    pub live: usize,
    pub presented: usize,
    /// How often a semaphore was presented with while an earlier presentation could still need it.
    pub early_reuses: usize,
    /// Each semaphore that has been presented with, until that image is acquired again.
    waited_for: HashMap<vk::Semaphore, (vk::SwapchainKHR, u32)>,
}

thread_local! {
    pub(super) static PRESENTER: RefCell<Presenter> = RefCell::default();
    static REAL: RefCell<Option<(vk::PFN_vkGetDeviceProcAddr, khr::swapchain::DeviceFn)>> =
        const { RefCell::new(None) };
}

fn real() -> (vk::PFN_vkGetDeviceProcAddr, khr::swapchain::DeviceFn) {
    REAL.with_borrow(|real| real.clone().unwrap())
}

/// An instance that gives out our swapchain functions.
pub(crate) fn intercept(instance: &ash::Instance, device: &ash::Device) -> ash::Instance {
    let mut first = instance.fp_v1_0().clone();
    let swapchains = khr::swapchain::Device::new(instance, device).fp().clone();
    REAL.set(Some((first.get_device_proc_addr, swapchains)));
    first.get_device_proc_addr = find;
    let (second, third) = (instance.fp_v1_1().clone(), instance.fp_v1_3().clone());
    ash::Instance::from_parts_1_3(instance.handle(), first, second, third)
}

unsafe extern "system" fn find(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are ash's, and each function has the type that goes with its name.
    unsafe {
        let ours = match CStr::from_ptr(name).to_bytes() {
            b"vkCreateSwapchainKHR" => create as vk::PFN_vkCreateSwapchainKHR as *const (),
            b"vkDestroySwapchainKHR" => destroy as vk::PFN_vkDestroySwapchainKHR as *const (),
            b"vkAcquireNextImageKHR" => acquire as vk::PFN_vkAcquireNextImageKHR as *const (),
            b"vkQueuePresentKHR" => present as vk::PFN_vkQueuePresentKHR as *const (),
            _ => return real().0(device, name),
        };
        transmute::<*const (), vk::PFN_vkVoidFunction>(ours)
    }
}

unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR,
    host: *const vk::AllocationCallbacks,
    made: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: the arguments are the backend's, unchanged.
    let result = unsafe { (real().1.create_swapchain_khr)(device, info, host, made) };
    if result == vk::Result::SUCCESS {
        PRESENTER
            .with_borrow_mut(|seen| (seen.created, seen.live) = (seen.created + 1, seen.live + 1));
    }
    result
}

unsafe extern "system" fn destroy(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    host: *const vk::AllocationCallbacks,
) {
    PRESENTER.with_borrow_mut(|seen| {
        seen.live -= 1;
        seen.waited_for.retain(|_, image| image.0 != swapchain);
    });
    // SAFETY: the arguments are the backend's, unchanged.
    unsafe { (real().1.destroy_swapchain_khr)(device, swapchain, host) }
}

unsafe extern "system" fn acquire(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout_ns: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    index: *mut u32,
) -> vk::Result {
    let gives_image = |result| [vk::Result::SUCCESS, vk::Result::SUBOPTIMAL_KHR].contains(&result);
    let injected = PRESENTER.with_borrow_mut(|seen| seen.acquires.pop_front());
    if let Some(failure) = injected.filter(|&result| !gives_image(result)) {
        return failure;
    }
    // SAFETY: the arguments are the backend's, and the index is read only if the driver wrote it.
    unsafe {
        let result = (real().1.acquire_next_image_khr)(
            device, swapchain, timeout_ns, semaphore, fence, index,
        );
        if !gives_image(result) {
            return result;
        }
        PRESENTER.with_borrow_mut(|seen| {
            seen.waited_for.retain(|_, image| *image != (swapchain, *index))
        });
        injected.unwrap_or(result)
    }
}

/// Even a presentation that fails as out of date waits for its semaphore, so each is really made.
unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result {
    // SAFETY: the arguments are the backend's, which presents one image after one semaphore.
    let (semaphore, image, result) = unsafe {
        let vk::PresentInfoKHR { p_wait_semaphores, p_swapchains, p_image_indices, .. } = *info;
        let image = (*p_swapchains, *p_image_indices);
        (*p_wait_semaphores, image, (real().1.queue_present_khr)(queue, info))
    };
    PRESENTER.with_borrow_mut(|seen| {
        seen.presented += 1;
        seen.early_reuses += usize::from(seen.waited_for.insert(semaphore, image).is_some());
        seen.presents.pop_front().unwrap_or(result)
    })
}
