//! The functions that `glue.c` gives the bundle's own names.

use std::ffi::{c_char, c_int};

use super::c::{kerf_error, kerf_image, kerf_tensor};
use super::instance::{Instance, OwnedResult};
use super::{Error, slice, wrong_call};

#[cfg_attr(in_bundle, unsafe(no_mangle))]
unsafe extern "C" fn kerf_rt_open(
    image: &'static kerf_image,
    abi_version: u32,
    threads: c_int,
    instance: Option<&mut *mut Instance>,
    error: Option<&mut kerf_error>,
) -> c_int {
    report(error, || {
        let instance =
            instance.ok_or_else(|| wrong_call("there is no place for the instance".into()))?;
        *instance = std::ptr::null_mut();
        // SAFETY: `glue.c` passes the image that the compiler wrote.
        *instance = Box::into_raw(Box::new(unsafe { Instance::new(image, abi_version, threads) }?));
        Ok(())
    })
}

#[cfg_attr(in_bundle, unsafe(no_mangle))]
unsafe extern "C" fn kerf_rt_call(
    instance: Option<&Instance>,
    arguments: *const kerf_tensor,
    argument_count: usize,
    results: *mut kerf_tensor,
    result_count: usize,
    error: Option<&mut kerf_error>,
) -> c_int {
    report(error, || {
        let instance = instance.ok_or_else(|| wrong_call("the instance is null".into()))?;
        if (argument_count > 0 && arguments.is_null()) || (result_count > 0 && results.is_null()) {
            return Err(wrong_call("the arguments or the results are null".into()));
        }
        instance.check_counts(argument_count, result_count)?;
        // SAFETY: the caller passes this many descriptors, which describe real memory. They are
        // copied, so that the two arrays may be one.
        unsafe {
            let mut filled = slice(results, result_count).to_vec();
            instance.call(slice(arguments, argument_count), &mut filled)?;
            filled.into_iter().enumerate().for_each(|(index, result)| *results.add(index) = result);
        }
        Ok(())
    })
}

#[cfg_attr(in_bundle, unsafe(no_mangle))]
unsafe extern "C" fn kerf_rt_release(result: Option<&mut kerf_tensor>) {
    if let Some(result) = result.filter(|result| !result.owner.is_null()) {
        // SAFETY: only `OwnedResult::describe` sets an owner.
        drop(unsafe { Box::from_raw(std::mem::take(result).owner.cast::<OwnedResult>()) });
    }
}

#[cfg_attr(in_bundle, unsafe(no_mangle))]
unsafe extern "C" fn kerf_rt_close(instance: Option<Box<Instance>>) {
    drop(instance);
}

/// Runs `work`, and gives its status and message to C.
fn report(text: Option<&mut kerf_error>, work: impl FnOnce() -> Result<(), Error>) -> c_int {
    let (status, message) = match work() {
        Ok(()) => (0, String::new()),
        Err(Error(status, message)) => (status as c_int, message),
    };
    if let Some(kerf_error { message: characters }) = text {
        let length = message.floor_char_boundary(characters.len() - 1);
        let bytes = message[..length].bytes().chain([0]);
        characters.iter_mut().zip(bytes).for_each(|(character, byte)| *character = byte as c_char);
    }
    status
}
