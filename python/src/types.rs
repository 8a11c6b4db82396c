//! A handle on one of MLIR's types. The Python source builds the classes on it.

use everyfloat::{Dimension, Measure, MemRefLayout, Signedness, Sizer, Type, TypeKind};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{Int, Raise, located};

#[pyclass(module = "everyfloat._native", frozen, eq, hash, from_py_object)]
#[derive(Clone, PartialEq, Hash)]
pub struct TypeHandle(Type);

/// Each extent, or `None` for `?`.
type Shape = Vec<Option<Int<u64>>>;

fn dimensions(shape: Shape) -> impl Iterator<Item = Dimension> {
    shape.into_iter().map(|extent| extent.map_or(Dimension::Dynamic, |extent| Dimension::Fixed(extent.0)))
}

fn handles(types: &[Type]) -> Vec<TypeHandle> {
    types.iter().cloned().map(TypeHandle).collect()
}

fn types(handles: Vec<TypeHandle>) -> impl Iterator<Item = Type> {
    handles.into_iter().map(|handle| handle.0)
}

/// Sets an attribute, if it was given.
fn with(of: Type, attribute: Option<&str>, set: fn(&Type, &str) -> Result<Type, everyfloat::Error>) -> PyResult<Type> {
    attribute.map_or(Ok(of.clone()), |attribute| set(&of, attribute)).raise()
}

#[pymethods]
impl TypeHandle {
    #[staticmethod]
    fn parse(text: &str) -> PyResult<Self> {
        text.parse().map(Self).map_err(|error| located(&error, text))
    }

    #[staticmethod]
    fn integer(width: Int<u32>, signed: Option<bool>) -> PyResult<Self> {
        let signedness = signed
            .map_or(Signedness::Signless, |signed| if signed { Signedness::Signed } else { Signedness::Unsigned });
        Type::integer(width.0, signedness).map(Self).raise()
    }

    #[staticmethod]
    fn complex(element: Self) -> PyResult<Self> {
        Type::complex(element.0).map(Self).raise()
    }

    #[staticmethod]
    fn vector(shape: Shape, scalable: Vec<bool>, element: Self) -> PyResult<Self> {
        let mark =
            |pair| if let (Dimension::Fixed(extent), true) = pair { Dimension::Scalable(extent) } else { pair.0 };
        Type::vector(dimensions(shape).zip(scalable).map(mark), element.0).map(Self).raise()
    }

    #[staticmethod]
    fn tensor(shape: Option<Shape>, element: Self, encoding: Option<&str>) -> PyResult<Self> {
        let plain = match shape {
            Some(shape) => Type::tensor(dimensions(shape), element.0),
            None => Type::unranked_tensor(element.0),
        };
        with(plain.raise()?, encoding, Type::with_encoding).map(Self)
    }

    #[staticmethod]
    fn memref(shape: Option<Shape>, element: Self, layout: Option<&str>, memory_space: Option<&str>) -> PyResult<Self> {
        let plain = match shape {
            Some(shape) => Type::memref(dimensions(shape), element.0),
            None => Type::unranked_memref(element.0),
        };
        with(with(plain.raise()?, layout, Type::with_layout)?, memory_space, Type::with_memory_space).map(Self)
    }

    #[staticmethod]
    fn of_members(members: Vec<Self>) -> PyResult<Self> {
        Type::tuple(types(members)).map(Self).raise()
    }

    #[staticmethod]
    fn function(inputs: Vec<Self>, results: Vec<Self>) -> PyResult<Self> {
        Type::function(types(inputs), types(results)).map(Self).raise()
    }

    #[staticmethod]
    fn opaque(dialect: &str, data: &str) -> PyResult<Self> {
        Type::opaque(dialect, data).map(Self).raise()
    }

    /// The kind of type: a word, or the name of a float.
    #[getter]
    fn kind(&self) -> String {
        let word = match self.0.kind() {
            TypeKind::Integer { .. } => "integer",
            TypeKind::Complex(_) => "complex",
            TypeKind::Vector { .. } => "vector",
            TypeKind::Tensor { shape: Some(_), .. } => "tensor",
            TypeKind::Tensor { .. } => "unranked tensor",
            TypeKind::MemRef { shape: Some(_), .. } => "memref",
            TypeKind::MemRef { .. } => "unranked memref",
            TypeKind::Tuple(_) => "tuple",
            TypeKind::Function { .. } => "function",
            TypeKind::Opaque { .. } => "opaque",
            _ => return self.0.to_string(),
        };
        word.into()
    }

    /// What the type holds, by name.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        fields.set_item("element", self.0.element_type().cloned().map(Self))?;
        let describe = |dimension: &Dimension| match *dimension {
            Dimension::Fixed(extent) => (Some(extent), false),
            Dimension::Scalable(extent) => (Some(extent), true),
            _ => (None, false),
        };
        fields.set_item("shape", self.0.shape().map(|shape| Vec::from_iter(shape.iter().map(describe))))?;
        match self.0.kind() {
            TypeKind::Integer { width, signedness } => {
                fields.set_item("width", width)?;
                fields.set_item(
                    "signed",
                    (*signedness != Signedness::Signless).then_some(*signedness == Signedness::Signed),
                )?;
            }
            TypeKind::Tensor { encoding, .. } => fields.set_item("encoding", encoding)?,
            TypeKind::MemRef { layout, memory_space, .. } => {
                fields.set_item("memory_space", memory_space)?;
                match layout {
                    MemRefLayout::Strided { strides, offset, .. } => fields.set_item("layout", (strides, offset))?,
                    MemRefLayout::AffineMap(map) => fields.set_item("layout", map)?,
                    _ => fields.set_item("layout", py.None())?,
                }
            }
            TypeKind::Tuple(members) => fields.set_item("members", handles(members))?,
            TypeKind::Function { inputs, results, .. } => {
                fields.set_item("inputs", handles(inputs))?;
                fields.set_item("results", handles(results))?;
            }
            TypeKind::Opaque { dialect, data, .. } => {
                fields.set_item("dialect", dialect)?;
                fields.set_item("data", data)?;
            }
            _ => {}
        }
        Ok(fields)
    }

    fn size(&self, measure: &str, extents: Option<Vec<Int<u64>>>, index_width: Int<u32>) -> PyResult<u128> {
        let mut sizer = Sizer::new().with_index_width(index_width.0).raise()?;
        if let Some(extents) = extents {
            sizer = sizer.with_extents(extents.into_iter().map(|extent| extent.0));
        }
        let size = match measure {
            "bits" => sizer.size(&self.0, Measure::Bits),
            "packed_bytes" => sizer.size(&self.0, Measure::PackedBytes),
            "dense_bytes" => sizer.size(&self.0, Measure::DenseBytes),
            "span_bytes" => sizer.span_bytes(&self.0),
            _ => {
                let message =
                    format!("unknown measure {measure:?}: choose from bits, packed_bytes, dense_bytes, span_bytes");
                return Err(PyValueError::new_err(message));
            }
        };
        size.raise()
    }

    fn data_layout(&self) -> PyResult<(u128, u128, u128, u128)> {
        let layout = Sizer::new().data_layout(&self.0).raise()?;
        Ok((layout.bits(), layout.bytes(), layout.abi_align(), layout.preferred_align()))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
