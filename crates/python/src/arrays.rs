//! Tensors on their way to and from NumPy.

use std::ffi::CStr;

use kerf::Tensor;
use kerf::runtime::dlpack::Imported;
use kerf::runtime::{ElementKind, TensorRef, TensorType, TensorView};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyTuple};

use crate::error;

/// An array of NumPy's that the caller keeps alive: its address, kind, shape and strides in elements.
#[derive(FromPyObject)]
pub struct Borrowed(usize, String, Vec<usize>, Vec<isize>);

impl Borrowed {
    pub fn view(&self) -> PyResult<TensorView<'_>> {
        let Self(address, kind, shape, strides) = self;
        let ty = TensorType::strided(kind.parse::<ElementKind>().map_err(error)?, shape, strides);
        let first = std::ptr::with_exposed_provenance(*address);
        // SAFETY: the package describes an array that it holds until the call is over. As with any
        // function of NumPy's, its user must not write to that meanwhile.
        unsafe { TensorView::from_raw_parts(ty.map_err(error)?, first) }.map_err(error)
    }
}

enum Owner {
    Kerf(Tensor),
    Other(Imported),
}

/// Memory that NumPy can view, as items of the right size and of no type.
#[pyclass(frozen, module = "kerf._native")]
pub struct Elements(Owner);

impl From<Tensor> for Elements {
    fn from(tensor: Tensor) -> Self {
        Self(Owner::Kerf(tensor))
    }
}

impl Elements {
    fn view(&self) -> TensorView<'_> {
        match &self.0 {
            Owner::Kerf(tensor) => tensor.view(),
            Owner::Other(imported) => imported.view(),
        }
    }
}

#[pymethods]
impl Elements {
    #[getter]
    fn kind(&self) -> String {
        self.view().kind().storage().to_string()
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (view, interface) = (self.view(), PyDict::new(py));
        let tensor: &TensorRef = &view;
        if tensor.kind().is_sub_byte() {
            return Err(error(format!(
                "NumPy has no packed elements, such as `{}`",
                tensor.kind()
            )));
        }
        let (size, is_foreign) = (tensor.kind().size(), matches!(self.0, Owner::Other(_)));
        let strides = tensor.strides().iter().map(|stride| stride.wrapping_mul(size as isize));
        interface.set_item("version", 3)?;
        interface.set_item("typestr", format!("|V{size}"))?;
        interface.set_item("shape", PyTuple::new(py, tensor.shape())?)?;
        interface.set_item("strides", PyTuple::new(py, strides)?)?;
        interface.set_item("data", (tensor.as_ptr().expose_provenance(), is_foreign))?;
        Ok(interface)
    }
}

/// Takes over the tensor in what `__dlpack__` has returned.
#[pyfunction]
pub fn from_dlpack(capsule: &Bound<'_, PyCapsule>) -> PyResult<Elements> {
    let take = |name: &CStr, used: &'static CStr| {
        let pointer = capsule.pointer_checked(Some(name))?;
        // SAFETY: the capsule is alive, and the name outlives it. The new name tells its producer
        // that it is no longer to delete the tensor.
        unsafe { pyo3::ffi::PyCapsule_SetName(capsule.as_ptr(), used.as_ptr()) };
        PyResult::Ok(pointer)
    };
    // SAFETY: by DLPack's protocol, a capsule of either name holds that structure, for one consumer.
    let imported = unsafe {
        match take(c"dltensor_versioned", c"used_dltensor_versioned") {
            Ok(managed) => Imported::new(managed.cast()),
            Err(_) => Imported::from_legacy(take(c"dltensor", c"used_dltensor")?.cast()),
        }
    };
    Ok(Elements(Owner::Other(imported.map_err(error)?)))
}
