//! The memory of an array of NumPy, of PyTorch or of any library with DLPack.
//!
//! An [`Array`] keeps its owner alive. As in NumPy's own loops, it is for the caller not to change or resize an array
//! from another thread during a call.

#![allow(unsafe_code, reason = "these libraries lend their memory as a pointer")]

use std::ffi::c_int;
use std::ptr;

use everyfloat::{Layout, PackedSlice, PackedSliceMut, Packing, Strided, StridedMut};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, get_type_object};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use crate::dtype::{Dtype, Table, arrays};
use crate::error::Raise;
use crate::memory::{Memory, Shape, Strides, dense_strides, spell};
use crate::threads::Threads;
use crate::{dlpack, tensor};

#[derive(Clone)]
pub struct Array<'py> {
    pub owner: Bound<'py, PyAny>,
    memory: Memory,
    is_swapped: bool,
    is_writable: bool,
    pub is_tensor: bool,
    /// Whether it is a tensor with a gradient, which reading its memory would lose.
    pub has_gradient: bool,
}

impl<'py> Array<'py> {
    /// The memory of `object`, which errors call `name`.
    pub fn of(object: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        if let Some(array) = Self::if_plain(object, name)? {
            return Ok(array);
        }
        let (view, has_gradient): (Bound<PyAny>, bool) =
            arrays(object.py())?.call_method1("view", (object, name))?.extract()?;
        let array = match view.cast::<PyCapsule>() {
            Ok(capsule) => Self::lent(&view, dlpack::memory(capsule, name)?),
            Err(_) if view.is_instance_of::<PyUntypedArray>() => Self::of_numpy(view.cast()?, name)?,
            Err(_) => Self { is_tensor: true, is_writable: true, ..Self::lent(&view, tensor::memory(&view, name)?) },
        };
        Ok(Self { has_gradient, ..array })
    }

    /// The memory of an array or a tensor that needs no look from Python.
    #[inline]
    pub fn if_plain(object: &Bound<'py, PyAny>, name: &str) -> PyResult<Option<Self>> {
        if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
            return Self::of_numpy(array, name).map(Some);
        }
        let memory = tensor::is_plain(object)?.then(|| tensor::memory(object, name).ok()).flatten();
        Ok(memory.map(|memory| Self { is_tensor: true, is_writable: true, ..Self::lent(object, memory) }))
    }

    fn lent(owner: &Bound<'py, PyAny>, memory: Memory) -> Self {
        Self {
            owner: owner.clone(),
            memory,
            is_swapped: false,
            is_writable: false,
            is_tensor: false,
            has_gradient: false,
        }
    }

    #[inline]
    fn of_numpy(array: &Bound<'py, PyUntypedArray>, name: &str) -> PyResult<Self> {
        let descr = array.dtype();
        let Some(dtype) = Table::numpy(array.py())?.read(&descr) else {
            return Err(PyTypeError::new_err(format!("{name} has dtype {descr}, which is not a float")));
        };
        // SAFETY: the pointer is that of a live array.
        let fields = unsafe { &*_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
        let (shape, strides) = (Shape::from_slice(array.shape()), Strides::from_slice(array.strides()));
        Ok(Self {
            is_swapped: descr.is_native_byteorder() == Some(false),
            is_writable: fields.flags & NPY_ARRAY_WRITEABLE != 0,
            ..Self::lent(array, Memory { data: fields.data.cast(), shape, strides, dtype })
        })
    }

    /// The memory of `out`, which is about to be written.
    pub fn of_output(out: &Bound<'py, PyAny>) -> PyResult<Self> {
        if !out.is_exact_instance_of::<PyUntypedArray>() {
            arrays(out.py())?.call_method1("prepare_output", (out,))?;
        }
        Some(Self::of(out, "out")?).filter(|it| it.is_writable).ok_or_else(|| PyValueError::new_err("out is read-only"))
    }

    /// A new array whose values are not set. It is a tensor if `library` is one, and its axes lie in the order of those
    /// of `layout`, which has as many.
    pub fn empty(
        py: Python<'py>,
        shape: &[usize],
        dtype: Dtype,
        library: Option<&Self>,
        layout: Option<&Self>,
    ) -> PyResult<Self> {
        // A layout may be a view of its owner in another shape, so a new tensor follows `library`.
        let model = match library.filter(|it| it.is_tensor) {
            Some(tensor) => layout.filter(|it| it.owner.is(&tensor.owner)).and(library),
            None => layout.filter(|it| !it.is_tensor),
        };
        if let Some(model) = model.filter(|it| it.is_flat() && it.shape().iter().eq(shape)) {
            return model.empty_like(dtype);
        }
        let order = layout.map_or_else(|| (0..shape.len()).collect(), Self::memory_order);
        if shape
            .iter()
            .try_fold(dtype.size() as isize, |bytes, &extent| bytes.checked_mul(extent.max(1).try_into().ok()?))
            .is_none()
        {
            return Err(PyMemoryError::new_err(format!(
                "not enough memory for an array of the shape {}",
                spell(shape)
            )));
        }
        let strides = dense_strides(shape, dtype.size(), order.iter().copied());
        let mut memory = Memory { data: ptr::null_mut(), shape: Shape::from_slice(shape), strides, dtype };
        let Some(model) = library.filter(|it| it.is_tensor) else {
            return Self::of_numpy(&new_numpy(py, &memory, 0)?, "");
        };
        let owner = tensor::empty(&model.owner, &mut memory, false)?;
        Ok(Self { is_tensor: true, is_writable: true, ..Self::lent(&owner, memory) })
    }

    /// A new array of the same library and shape as this flat one.
    #[inline]
    pub fn empty_like(&self, dtype: Dtype) -> PyResult<Self> {
        let (shape, is_tensor) = (self.shape(), self.is_tensor);
        let strides = dense_strides(shape, dtype.size(), 0..shape.len());
        let mut memory = Memory { data: ptr::null_mut(), shape: Shape::from_slice(shape), strides, dtype };
        let owner = match is_tensor {
            true => tensor::empty(&self.owner, &mut memory, true)?,
            false => {
                let array = new_numpy(self.owner.py(), &memory, 0)?;
                // SAFETY: the pointer is that of a live array.
                memory.data = unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast() };
                array.into_any()
            }
        };
        Ok(Self { owner, memory, is_swapped: false, is_writable: true, is_tensor, has_gradient: false })
    }

    /// The dtypes that a new array like `library` may have.
    pub fn table(py: Python<'_>, library: Option<&Self>) -> PyResult<&'static Table> {
        if library.is_some_and(|it| it.is_tensor) { Table::torch(py) } else { Table::numpy(py) }
    }

    /// The same memory as an array of NumPy.
    pub fn to_numpy(&self) -> PyResult<Bound<'py, PyAny>> {
        let py = self.owner.py();
        let array = new_numpy(py, &self.memory, if self.is_writable { NPY_ARRAY_WRITEABLE } else { 0 })?;
        // SAFETY: the array is new, and NumPy takes over our reference to its base.
        if unsafe { PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_array_ptr(), self.owner.clone().into_ptr()) } < 0 {
            return Err(PyErr::fetch(py));
        }
        if self.is_swapped {
            array.call_method1("view", (array.dtype().call_method0("newbyteorder")?,))
        } else {
            Ok(array.into_any())
        }
    }

    /// The same array, unless reading it would lose a gradient.
    #[inline]
    pub fn without_gradient(self) -> PyResult<Self> {
        let message =
            "the tensor's gradient would be lost: pass its .detach(), or train through fake_quantize or round_to";
        if self.has_gradient { Err(PyValueError::new_err(message)) } else { Ok(self) }
    }

    pub fn shape(&self) -> &[usize] {
        &self.memory.shape
    }

    pub fn dtype(&self) -> Dtype {
        self.memory.dtype
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// The same memory, with a last axis for the parts if it is complex.
    pub fn with_parts(mut self) -> Self {
        if let Dtype::Complex(format) = self.dtype() {
            self.memory.dtype = Dtype::Float(format);
            self.memory.shape.push(2);
            self.memory.strides.push(self.dtype().size() as isize);
        }
        self
    }

    /// The same memory with these of its axes, none twice. `None` is a new one of extent 1, and any that is left out
    /// must have that extent too.
    pub fn with_axes(&self, axes: impl IntoIterator<Item = Option<usize>>) -> Self {
        let Memory { shape, strides, .. } = &self.memory;
        let (shape, strides) = axes.into_iter().map(|axis| axis.map_or((1, 0), |it| (shape[it], strides[it]))).unzip();
        let array = Self { memory: Memory { shape, strides, ..self.memory }, ..self.clone() };
        assert_eq!(array.len(), self.len());
        array
    }

    /// Its axes from the outermost in memory, or in C order if it repeats elements.
    pub fn memory_order(&self) -> Shape {
        let (mut order, strides) = (Shape::from_iter(0..self.shape().len()), &self.memory.strides);
        if order.len() > 1 && !strides.contains(&0) && !self.is_flat() {
            order.sort_by_key(|&axis| std::cmp::Reverse(strides[axis].unsigned_abs()));
        }
        order
    }

    /// A flat array in another shape with as many elements.
    pub fn reshaped(&self, shape: &[usize]) -> Self {
        assert!(self.is_flat() && self.len() == shape.iter().product::<usize>());
        let strides = dense_strides(shape, self.dtype().size(), 0..shape.len());
        Self { memory: Memory { shape: shape.into(), strides, ..self.memory }, ..self.clone() }
    }

    /// The part at an index in C order of the shape `outer`, to which its first axes broadcast. It has `rank` axes.
    pub fn part(&self, mut index: usize, outer: &[usize], rank: usize) -> Self {
        let Memory { mut data, ref shape, ref strides, dtype } = self.memory;
        let split = shape.len() - rank;
        for ((&own, &stride), &extent) in shape[..split].iter().zip(strides).rev().zip(outer.iter().rev()) {
            data = data.wrapping_offset((index % extent % own) as isize * stride);
            index /= extent;
        }
        Self {
            memory: Memory { data, shape: shape[split..].into(), strides: strides[split..].into(), dtype },
            ..self.clone()
        }
    }

    /// Whether the elements follow one another in C order, in the host's byte order.
    pub fn is_flat(&self) -> bool {
        let Memory { shape, strides, dtype, .. } = &self.memory;
        let step = |span: isize, (&extent, &stride): (&usize, &isize)| {
            (stride == span || extent == 1).then(|| span.wrapping_mul(extent as isize))
        };
        !self.is_swapped
            && (self.len() == 0 || shape.iter().zip(strides).rev().try_fold(dtype.size() as isize, step).is_some())
    }

    /// The same values in a flat array of `shape`, to which this one broadcasts. It is a copy only if it must be.
    pub fn flattened(&self, shape: &[usize], threads: Threads) -> PyResult<Self> {
        if self.is_flat() && self.shape() == shape {
            return Ok(self.clone());
        }
        let copy = Self::empty(self.owner.py(), shape, self.dtype(), None, None)?;
        self.copy_to(&copy, threads).map(|()| copy)
    }

    /// Copies the real elements to an array whose dtype has the same size.
    pub fn copy_to(&self, output: &Self, threads: Threads) -> PyResult<()> {
        let packing = Layout::Native.of_width(8 * self.dtype().size() as u32).raise()?;
        let (from, to) = (self.strided(packing)?, output.strided_mut(packing)?);
        threads.run(self.owner.py(), output.len(), |workers| from.copy_to(to, workers))
    }

    #[inline]
    pub fn strided(&self, packing: Packing) -> PyResult<Strided<'_>> {
        let Memory { data, shape, strides, dtype } = &self.memory;
        assert_eq!(8 * dtype.size(), packing.stride() as usize);
        // SAFETY: the owner has an element at each place, and this package writes only through the outputs of a job.
        let view = unsafe { Strided::from_raw_parts(*data, packing, shape, strides) };
        Ok(view.raise()?.with_big_endian(self.is_swapped))
    }

    #[inline]
    pub fn strided_mut(&self, packing: Packing) -> PyResult<StridedMut<'_>> {
        assert!(self.is_writable);
        // SAFETY: the owner lets it be written, and each caller hands the view straight to one job.
        unsafe { StridedMut::from_view(self.strided(packing)?) }
            .map_err(|_| PyValueError::new_err("the elements of out overlap each other"))
    }

    fn bytes(&self) -> *mut [u8] {
        assert!(self.is_flat());
        let len = self.len() * self.dtype().size();
        ptr::slice_from_raw_parts_mut(if len == 0 { ptr::dangling_mut::<u64>().cast() } else { self.memory.data }, len)
    }

    /// The codes of a flat array.
    pub fn codes(&self, packing: Packing, len: usize) -> PyResult<PackedSlice<'_>> {
        // SAFETY: the elements lie side by side within the owner.
        PackedSlice::new(unsafe { &*self.bytes() }, packing, len).raise()
    }

    /// The bytes of a flat array that this package has just made, and to which it holds no other view.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(self.is_writable);
        // SAFETY: as above.
        unsafe { &mut *self.bytes() }
    }

    /// As `bytes_mut`, as codes.
    pub fn codes_mut(&mut self, packing: Packing, len: usize) -> PyResult<PackedSliceMut<'_>> {
        PackedSliceMut::new(self.bytes_mut(), packing, len).raise()
    }

    /// The bits of each real element, in C order.
    pub fn each_code(&self, mut take: impl FnMut(u128) -> PyResult<()>) -> PyResult<()> {
        let flat = self.flattened(self.shape(), Threads::ONE)?;
        // SAFETY: as in `codes`.
        let bytes = unsafe { &*flat.bytes() };
        bytes
            .chunks(self.dtype().size())
            .try_for_each(|code| take(code.iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte))))
    }
}

/// An array of NumPy over `memory`, or with memory of its own if that has no address.
fn new_numpy<'py>(py: Python<'py>, memory: &Memory, flags: c_int) -> PyResult<Bound<'py, PyUntypedArray>> {
    let Memory { data, shape, strides, dtype } = memory;
    let descr = match Table::numpy(py)?.object(*dtype) {
        Some(descr) => descr.clone_ref(py).into_ptr(),
        None => numpy::PyArrayDescr::new(py, format!("V{}", dtype.size()))?.into_ptr(),
    };
    let (rank, shape, strides) = (shape.len() as c_int, shape.as_ptr().cast_mut().cast(), strides.as_ptr().cast_mut());
    // SAFETY: NumPy only reads the extents and the strides, which are dense for new memory. It takes over our reference
    // to the dtype, and returns a new reference to an array, or null with an exception.
    unsafe {
        let class = get_type_object(py, NpyTypes::PyArray_Type);
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            class,
            descr.cast(),
            rank,
            shape,
            strides,
            data.cast(),
            flags,
            ptr::null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// The one or more results of a call, as Python returns them.
pub fn one_or_tuple<'py>(
    py: Python<'py>,
    mut results: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    match results.len() {
        0 | 1 => Ok(results.next().unwrap_or_else(|| py.None().into_bound(py))),
        _ => PyTuple::new(py, results).map(Bound::into_any),
    }
}
