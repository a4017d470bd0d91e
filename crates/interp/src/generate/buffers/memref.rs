//! Chains of views of memrefs, and the copies, loops and single accesses that go through them.

use super::{Buffer, Generator, Type, list, projection};

pub(in crate::generate) fn write(g: &mut Generator) {
    let mut buffers = Vec::new();
    for _ in 0..g.rng.usize(1..=2) {
        let rank = g.rng.usize(1..=3);
        let shape = g.small_shape(rank, 8);
        let ty = g.any_type(g.element, &shape);
        buffers.push(g.buffer_argument(ty));
    }
    for _ in 0..g.rng.usize(1..=4) {
        let mut buffer = g.pick(&buffers);
        for _ in 0..g.rng.usize(..4) {
            let view = g.pick(&[
                subview, subview, subview, cast, transpose, expand, collapse, choose, duplicate,
            ]);
            buffer = view(g, buffer);
        }
        g.pick(&[store, load, update, sweep, sweep, fill])(g, &buffer);
        buffers.push(buffer);
    }
    let first = g.pick(&buffers);
    load(g, &first);
}

impl Buffer {
    fn layout(&self) -> (Option<i64>, Vec<Option<i64>>) {
        let stride =
            |dim: usize| (dim + 1..self.ty.rank()).map(|later| known(self.ty.dim(later))).product();
        self.layout.clone().unwrap_or_else(|| (Some(0), (0..self.ty.rank()).map(stride).collect()))
    }
}

fn known((number, is_dynamic): (i64, bool)) -> Option<i64> {
    (!is_dynamic).then_some(number)
}

/// Writes an op whose text ends with the types of its source and its result.
fn viewed(g: &mut Generator, text: String, source: &Buffer, to: &str, result: Buffer) -> Buffer {
    Buffer { name: g.op(format!("{text} : {source} {to} {result}")), ..result }
}

fn subview(g: &mut Generator, source: Buffer) -> Buffer {
    let ((mut offset, outer), mut lists) = (source.layout(), [const { Vec::new() }; 3]);
    let (mut dims, mut strides) = (Vec::new(), Vec::new());
    for (&extent, outer) in source.ty.shape.iter().zip(outer) {
        let step = g.pick(&[1, 1, 2]);
        let size = g.rng.i64(1..=(extent + step - 1) / step);
        let start = g.rng.i64(0..extent - (size - 1) * step);
        let numbers = [start, size, step].map(|number| g.size(number));
        let times_outer = |number| known(number).zip(outer).map(|(a, b)| a * b);
        // Upstream's type inference knows that zero times anything is zero.
        let moved = if known(numbers[0].dim()) == Some(0) {
            Some(0)
        } else {
            times_outer(numbers[0].dim())
        };
        offset = offset.zip(moved).map(|(a, b)| a + b);
        if known(numbers[1].dim()) != Some(1) || dims.contains(&(1, false)) || g.chance(50) {
            dims.push(numbers[1].dim());
            strides.push(times_outer(numbers[2].dim()));
        }
        lists.iter_mut().zip(numbers).for_each(|(all, number)| all.push(number));
    }
    let [starts, sizes, steps] = lists.map(list);
    let result = Buffer {
        name: String::new(),
        ty: Type::new(g.element, dims),
        layout: Some((offset, strides)),
    };
    viewed(
        g,
        format!("memref.subview {}[{starts}] [{sizes}] [{steps}]", source.name),
        &source,
        "to",
        result,
    )
}

fn cast(g: &mut Generator, source: Buffer) -> Buffer {
    let ((offset, strides), ty) = (source.layout(), g.any_type(g.element, &source.ty.shape));
    let mut forget = |number: Option<i64>| number.filter(|_| g.chance(50));
    let layout = Some((forget(offset), strides.into_iter().map(&mut forget).collect()));
    let layout = if source.layout.is_none() && g.chance(50) { None } else { layout };
    viewed(
        g,
        format!("memref.cast {}", source.name),
        &source,
        "to",
        Buffer { name: String::new(), ty, layout },
    )
}

fn transpose(g: &mut Generator, source: Buffer) -> Buffer {
    let (order, (offset, strides)) = (g.permutation(source.ty.rank()), source.layout());
    let layout = Some((offset, order.iter().map(|&dim| strides[dim]).collect()));
    let names = |dims: &mut dyn Iterator<Item = usize>| list(dims.map(|dim| format!("d{dim}")));
    let text = format!(
        "memref.transpose {} ({}) -> ({})",
        source.name,
        names(&mut (0..order.len())),
        names(&mut order.iter().copied())
    );
    viewed(
        g,
        text,
        &source,
        "to",
        Buffer { name: String::new(), ty: source.ty.select(&order), layout },
    )
}

/// The groups of a reshape in which dimensions `first` and `first + 1` of so many are one.
fn groups(rank: usize, first: usize) -> String {
    let group = |dim: usize| {
        if dim == first { format!("[{dim}, {}]", dim + 1) } else { format!("[{dim}]") }
    };
    list((0..rank).filter(|&dim| dim != first + 1).map(group))
}

fn expand(g: &mut Generator, source: Buffer) -> Buffer {
    let Some(dim) = g.rng.choice(0..source.ty.rank()).filter(|_| source.ty.rank() < 4) else {
        return source;
    };
    let (extent, is_dynamic) = source.ty.dim(dim);
    let inner = g.pick(&(1..=extent).filter(|it| extent % it == 0).collect::<Vec<_>>());
    let mut dims: Vec<_> = (0..source.ty.rank()).map(|dim| source.ty.dim(dim)).collect();
    dims.splice(dim..=dim, [(extent / inner, is_dynamic), (inner, false)]);
    // Upstream takes this one layout for none.
    let layout = source.layout.clone().filter(|it| *it != (Some(0), vec![Some(1)]));
    let layout = layout.map(|(offset, mut strides)| {
        strides.insert(dim, strides[dim].map(|stride| stride * inner));
        (offset, strides)
    });
    let sizes =
        list(dims.iter().map(
            |&(extent, is_dynamic)| if is_dynamic { g.index(extent) } else { extent.to_string() },
        ));
    let text = format!(
        "memref.expand_shape {} [{}] output_shape [{sizes}]",
        source.name,
        groups(dims.len(), dim)
    );
    viewed(
        g,
        text,
        &source,
        "into",
        Buffer { name: String::new(), ty: Type::new(g.element, dims), layout },
    )
}

fn collapse(g: &mut Generator, source: Buffer) -> Buffer {
    let rank = source.ty.rank();
    let Some(dim) = g.rng.choice(0..rank.saturating_sub(1)).filter(|_| source.layout.is_none())
    else {
        return source;
    };
    let mut dims: Vec<_> = (0..rank).map(|dim| source.ty.dim(dim)).collect();
    let joined = (dims[dim].0 * dims[dim + 1].0, dims[dim].1 || dims[dim + 1].1);
    dims.splice(dim..dim + 2, [joined]);
    let result = Buffer { name: String::new(), ty: Type::new(g.element, dims), layout: None };
    viewed(
        g,
        format!("memref.collapse_shape {} [{}]", source.name, groups(rank, dim)),
        &source,
        "into",
        result,
    )
}

/// A copy in new memory.
fn duplicate(g: &mut Generator, source: Buffer) -> Buffer {
    let copy = g.temporary(&source.ty.shape);
    g.line(format!("memref.copy {}, {} : {source} to {copy}", source.name, copy.name));
    copy
}

/// The buffer or a copy of it, by a condition.
fn choose(g: &mut Generator, source: Buffer) -> Buffer {
    let common = Buffer { layout: Some((None, vec![None; source.ty.rank()])), ..source.clone() };
    let [own, copy] = [source.clone(), duplicate(g, source)]
        .map(|it| viewed(g, format!("memref.cast {}", it.name), &it, "to", common.clone()).name);
    let condition = g.condition();
    let text = match g.chance(50) {
        true => format!("arith.select {condition}, {own}, {copy} : {common}"),
        false => {
            let [then, otherwise] = [own, copy]
                .map(|name| g.region(|g| g.line(format!("scf.yield {name} : {common}"))));
            format!("scf.if {condition} -> ({common}) {then} else {otherwise}")
        }
    };
    Buffer { name: g.op(text), ..common }
}

/// `%buffer[indices] : type`, of some element.
fn place(g: &mut Generator, buffer: &Buffer) -> String {
    let index: Vec<_> = buffer.ty.shape.iter().map(|&extent| g.rng.i64(0..extent)).collect();
    format!("{}[{}]", buffer.name, g.indices(&index))
}

fn load(g: &mut Generator, buffer: &Buffer) {
    let place = place(g, buffer);
    let name = g.op(format!("memref.load {place} : {buffer}"));
    g.leave(&name, g.element);
    g.function.numbers.push(g.of_element(name));
}

fn store(g: &mut Generator, buffer: &Buffer) {
    let (value, place) = (g.number(g.element), place(g, buffer));
    g.line(format!("memref.store {}, {place} : {buffer}", value.name));
}

fn update(g: &mut Generator, buffer: &Buffer) {
    let (value, place, element) = (g.number(g.element), place(g, buffer), g.element);
    let kind = g.pick(if element.is_float() {
        &["addf", "mulf", "maximumf", "assign"]
    } else {
        &["addi", "ori", "maxs", "minu"]
    });
    let old = g.op(format!(
        "memref.atomic_rmw {kind} {}, {place} : ({element}, {buffer}) -> {element}",
        value.name
    ));
    g.leave(&old, element);
}

fn fill(g: &mut Generator, buffer: &Buffer) {
    let (rank, element, old) = (buffer.ty.rank(), g.element, g.name());
    let body = g.region(|g| {
        g.line(format!("^bb0({old}: {element}):"));
        let leaves = [g.of_element(old.clone()), g.any_constant(element)];
        let new = g.mixture(&leaves);
        g.line(format!("linalg.yield {} : {element}", new.name));
    });
    let (map, iterators) =
        (projection(rank, &(0..rank).collect::<Vec<_>>()), list(vec!["\"parallel\""; rank]));
    g.line(format!("linalg.generic {{indexing_maps = [{map}], iterator_types = [{iterators}]}} outs({} : {buffer}) {body}", buffer.name));
}

/// Loops that mix each element, or every other one, with a fixed one.
fn sweep(g: &mut Generator, buffer: &Buffer) {
    sweep_from(g, buffer, &[]);
}

fn sweep_from(g: &mut Generator, buffer: &Buffer, outer: &[String]) {
    if outer.len() == buffer.ty.rank() {
        let places = [format!("{}[{}]", buffer.name, list(outer)), place(g, buffer)];
        let leaves = places.each_ref().map(|place| {
            let name = g.op(format!("memref.load {place} : {buffer}"));
            g.of_element(name)
        });
        let new = g.mixture(&leaves);
        return g.line(format!("memref.store {}, {} : {buffer}", new.name, places[0]));
    }
    let numbers = [g.pick(&[0, 0, 1]), outer.len() as i64, g.pick(&[1, 1, 2, 3])];
    let ([start, dim, step], counter) = (numbers.map(|it| g.constant_index(it)), g.name());
    let end = g.op(format!("memref.dim {}, {dim} : {buffer}", buffer.name));
    let body =
        g.region(|g| sweep_from(g, buffer, &[outer, std::slice::from_ref(&counter)].concat()));
    g.line(format!("scf.for {counter} = {start} to {end} step {step} {body}"));
}
