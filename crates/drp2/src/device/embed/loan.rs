//! Images and buffers that the host lends.

use std::sync::Arc;

use drp2_backend_vulkan::{
    Vulkan,
    interop::{HostBuffer, HostImage, HostMemory, Vouched},
};
use drp2_core::{
    AnyHandle, Grant, Handle, Kind, Result, Serial, Subject, Terms, TextureUsage, kind,
    loans::{LOAN_ENDED, LOAN_GRANT},
    require,
};
use drp2_validate::{Objects, Stored, buffer, texture};

use crate::{
    Device,
    device::ledger::{Ending, Entry, Standing},
};

/// The right to end a loan. Dropping it ends the loan with the frame. If it is forgotten, the loan
/// ends with the device.
#[derive(Debug)]
#[must_use = "dropping it ends the loan with the frame"]
pub struct Loan<K: Kind> {
    handle: Handle<K>,
    ending: Ending,
}

impl<K: Kind> Loan<K> {
    /// The object, which works as any other does, within the grant.
    pub fn handle(&self) -> Handle<K> {
        self.handle
    }
}

impl<K: Kind> Drop for Loan<K> {
    fn drop(&mut self) {
        self.ending.lock().push(self.handle.erase());
    }
}

/// A [`HostImage`] or a [`HostBuffer`].
pub trait Lendable: Sized {
    /// What it is to the device.
    type Kind: Stored;

    #[doc(hidden)]
    fn enter(
        device: &mut Device<Vulkan>,
        label: &str,
        host: Vouched<Self>,
    ) -> Result<Handle<Self::Kind>>;
}

impl Lendable for HostImage<'_> {
    type Kind = kind::Texture;

    fn enter(
        device: &mut Device<Vulkan>,
        label: &str,
        host: Vouched<Self>,
    ) -> Result<Handle<kind::Texture>> {
        device.send_if_heavy()?;
        let (desc, terms) = device.backend.describe_image(&host)?;
        let check = |objects: &mut Objects| {
            texture::check_desc(objects.capabilities(), &desc).map(|()| desc)
        };
        // SAFETY: the description is the image's and is checked, and the texture is stamped next.
        let texture = device.add(label, check, |backend, texture| unsafe {
            backend.borrow_image(texture, &host)
        })?;
        device.enter(texture, Standing::Borrowed, terms, desc.usage)
    }
}

impl Lendable for HostBuffer {
    type Kind = kind::Buffer;

    fn enter(
        device: &mut Device<Vulkan>,
        label: &str,
        host: Vouched<Self>,
    ) -> Result<Handle<kind::Buffer>> {
        device.send_if_heavy()?;
        let (desc, terms) = device.backend.describe_buffer(&host)?;
        let check = |objects: &mut Objects| {
            buffer::check_desc(objects.capabilities(), &desc).map(|()| desc)
        };
        // SAFETY: the description is the buffer's and is checked, and the buffer is stamped next.
        let buffer = device
            .add(label, check, |backend, buffer| unsafe { backend.borrow_buffer(buffer, &host) })?;
        device.enter(buffer, Standing::Borrowed, terms, TextureUsage::empty())
    }
}

impl Device<Vulkan> {
    /// Borrows an image or a buffer until it is [given back](Self::give_back). Our work on it comes
    /// after all that the host has put in the queue, and after any [wait](Self::wait_for) so far.
    ///
    /// Nothing is lent without the host's word for it:
    ///
    /// ```compile_fail,E0308
    /// # use drp2::{Device, backend::Vulkan, interop::*};
    /// # fn trust(device: &mut Device<Vulkan>, image: HostImage) {
    /// device.begin_loan("", image);
    /// # }
    /// ```
    ///
    /// Nor can a grant grow afterwards:
    ///
    /// ```compile_fail,E0594
    /// # use drp2::interop::*;
    /// # fn widen(mut image: Vouched<HostImage>) {
    /// image.grant = Grant::all();
    /// # }
    /// ```
    pub fn begin_loan<T: Lendable>(
        &mut self,
        label: &str,
        host: Vouched<T>,
    ) -> Result<Loan<T::Kind>> {
        let handle = T::enter(self, label, host)
            .map_err(|error| error.about(Subject::labelled(T::Kind::KIND, label)))?;
        Ok(Loan { handle, ending: Arc::clone(&self.ledger.ending) })
    }

    /// As [`begin_loan`](Self::begin_loan), until the [frame ends](Self::end_frame).
    pub fn borrow_for_frame<T: Lendable>(
        &mut self,
        label: &str,
        host: Vouched<T>,
    ) -> Result<Handle<T::Kind>> {
        self.begin_loan(label, host).map(|loan| loan.handle)
    }

    /// Ends a loan, and sends all that is queued. Once the serial has completed, the object is in
    /// the agreed state and the host may destroy it. Later work in the same queue need not wait.
    ///
    /// The handle is stale from now on, and so are its views, bind groups and unsubmitted work. If
    /// this fails, the loan ends with the frame.
    ///
    /// ```compile_fail,E0382
    /// # use drp2::{Device, backend::Vulkan, interop::*, kind};
    /// # fn twice(device: &mut Device<Vulkan>, loan: Loan<kind::Texture>) {
    /// device.give_back(loan);
    /// device.give_back(loan);
    /// # }
    /// ```
    pub fn give_back<K: Stored>(&mut self, loan: Loan<K>) -> Result<Serial> {
        self.require_lender(&loan)?;
        self.queue.require_open()?;
        self.end_loan(loan.handle.erase())?;
        self.spend(loan);
        self.flush()
    }

    /// [Gives back](Self::give_back) all that was borrowed for the frame, and each object whose
    /// [`Loan`] has been dropped.
    pub fn end_frame(&mut self) -> Result<Serial> {
        self.queue.require_open()?;
        self.end_frame_loans()?;
        self.flush()
    }

    /// Makes a lent object ours, with its memory: releasing the handle destroys both. The loan must
    /// grant everything. If this fails, both stay the host's, and the loan ends with the frame.
    pub fn take_ownership<K: Stored>(
        &mut self,
        loan: Loan<K>,
        memory: Vouched<HostMemory>,
    ) -> Result<Handle<K>> {
        self.require_lender(&loan)?;
        self.queue.require_our_turn("ownership cannot move in it")?;
        let (handle, object) = (loan.handle, loan.handle.erase());
        let entry = self.ledger.get(object).filter(|entry| entry.standing == Standing::Borrowed);
        let Entry { subject, terms, .. } = entry.ok_or_else(|| LOAN_ENDED.on(handle))?;
        require!(terms.grant.is_all(), {
            LOAN_GRANT.on(subject.clone()).expected(Grant::all(), terms.grant)
        });
        // SAFETY: it is live and on loan.
        unsafe { self.backend.keep_borrowed(object, memory) };
        self.ledger.set_standing(object, Standing::Owned);
        self.spend(loan);
        Ok(handle)
    }

    fn require_lender<K: Stored>(&self, loan: &Loan<K>) -> Result {
        match Arc::ptr_eq(&loan.ending, &self.ledger.ending) {
            true => Ok(()),
            false => self.objects.get(loan.handle).map(drop),
        }
    }

    /// Drops a loan that is over, without leaving it to a frame that may never end.
    fn spend<K: Kind>(&mut self, mut loan: Loan<K>) {
        loan.ending = Ending::default();
    }

    /// Enters a new object, on which the backend has queued work.
    pub(super) fn enter<K: Stored>(
        &mut self,
        handle: Handle<K>,
        standing: Standing,
        terms: Terms,
        usage: TextureUsage,
    ) -> Result<Handle<K>> {
        let subject = self.objects.get(handle)?.into();
        self.ledger.insert(handle.erase(), Entry { subject, standing, terms, usage });
        self.stamp(handle.erase()).map(|()| handle)
    }

    pub(super) fn end_frame_loans(&mut self) -> Result {
        let mut ending = std::mem::take(&mut *self.ledger.ending.lock());
        let ended = ending.iter().try_for_each(|&object| self.end_loan(object));
        ended.inspect_err(|_| self.ledger.ending.lock().append(&mut ending))
    }

    /// Does nothing if the loan is over.
    fn end_loan(&mut self, object: AnyHandle) -> Result {
        if self.ledger.standing(object) == Some(Standing::Borrowed) {
            // SAFETY: it is live and on loan, stamped next, and no later work passes the ledger.
            unsafe { self.backend.hand_back(object) }?;
            self.stamp(object)?;
            self.expire(object);
        }
        Ok(())
    }

    /// Kills a borrowed object's handle, or else disarms it until its holders have gone.
    pub(super) fn expire(&mut self, object: AnyHandle) {
        self.ledger.set_standing(object, Standing::Ended);
        let held = self.release_all(vec![object]);
        self.bequest().leave(held);
    }
}
