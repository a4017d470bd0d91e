//! Chains of `vector` ops, between transfers from and to memrefs.

use std::fmt::{self, Display};

use super::{Buffer, Element, Generator, list, map, projection};

const MAX_RANK: usize = 3;

/// A vector, or a scalar if it has no extents. Prints as its type.
#[derive(Clone)]
struct Vector {
    name: String,
    element: Element,
    shape: Vec<i64>,
}

impl Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&type_of(&self.shape, self.element))
    }
}

fn type_of(shape: &[i64], element: impl Display) -> String {
    let extents: String = shape.iter().map(|extent| format!("{extent}x")).collect();
    if shape.is_empty() { element.to_string() } else { format!("vector<{extents}{element}>") }
}

pub(in crate::generate) fn write(g: &mut Generator) {
    g.limit = g.limit.min(48);
    for _ in 0..g.rng.usize(1..=2) {
        let rank = g.rng.usize(1..=MAX_RANK);
        let shape = g.small_shape(rank, 4);
        let mut vector = operand(g, &shape);
        for _ in 0..g.rng.usize(1..=5) {
            let steps = [
                elementwise,
                broadcast,
                transpose,
                reshape,
                extract,
                insert,
                slice,
                shuffle,
                reduce,
                reduce,
                contract,
                scan,
            ];
            let is_stuck = vector.shape.is_empty();
            vector = if is_stuck { broadcast(g, vector) } else { g.pick(&steps)(g, vector) };
        }
        if !vector.shape.is_empty() && g.chance(40) {
            write_out(g, &vector);
        } else {
            g.leave(&vector.name, &vector);
        }
    }
}

/// Writes an op whose text is made from the type of its result.
fn made(g: &mut Generator, shape: &[i64], text: impl FnOnce(&str) -> String) -> Vector {
    let name = g.op(text(&type_of(shape, g.element)));
    Vector { name, element: g.element, shape: shape.into() }
}

fn operand(g: &mut Generator, shape: &[i64]) -> Vector {
    let has_room = g.function.arguments.len() < 8;
    if shape.is_empty() {
        return Vector { name: g.number(g.element).name, element: g.element, shape: Vec::new() };
    } else if has_room && g.chance(35) {
        return if shape.len() == 1 && g.chance(35) {
            load_lanes(g, shape[0])
        } else {
            read_in(g, shape)
        };
    }
    match g.chance(75).then(|| g.argument(type_of(shape, g.element), None)).flatten() {
        Some(name) => Vector { name, element: g.element, shape: shape.into() },
        None => {
            let literal =
                if g.chance(40) { g.literal(g.element) } else { g.nested(g.element, shape) };
            made(g, shape, |ty| format!("arith.constant dense<{literal}> : {ty}"))
        }
    }
}

/// The name and the type of a mask.
fn mask(g: &mut Generator, shape: &[i64]) -> (String, String) {
    let (ty, sizes) = (
        type_of(shape, "i1"),
        shape.iter().map(|&extent| g.rng.i64(1..=extent)).collect::<Vec<_>>(),
    );
    let given = g.chance(35).then(|| g.argument(&ty, None)).flatten();
    let name = given.unwrap_or_else(|| {
        let text = if g.chance(50) {
            format!("constant_mask [{}]", list(&sizes))
        } else {
            format!("create_mask {}", g.indices(&sizes))
        };
        g.op(format!("vector.{text} : {ty}"))
    });
    (name, ty)
}

/// The same as `made`, and sometimes under a `vector.mask` of this shape.
fn maskable(
    g: &mut Generator,
    lanes: &[i64],
    shape: &[i64],
    text: impl FnOnce(&str) -> String,
) -> Vector {
    match g.chance(25).then(|| mask(g, lanes)) {
        Some((name, mask)) => {
            made(g, shape, |ty| format!("vector.mask {name} {{ {} }} : {mask} -> {ty}", text(ty)))
        }
        None => made(g, shape, text),
    }
}

/// A memref, and the text of a transfer between it and a vector of this shape: `%memref[indices]`,
/// and then the mask, if any, and the attributes.
fn transfer(g: &mut Generator, shape: &[i64], may_broadcast: bool) -> (Buffer, String, String) {
    let rank = shape.len() + g.rng.usize(..2);
    let order = if g.chance(60) { (0..rank).collect() } else { g.permutation(rank) };
    let dims: Vec<_> = order[rank - shape.len()..]
        .iter()
        .map(|&dim| (!may_broadcast || g.chance(90)).then_some(dim))
        .collect();
    let (mut extents, mut start) =
        (vec![2; rank], (0..rank).map(|_| g.rng.i64(0..2)).collect::<Vec<_>>());
    let mut in_bounds = Vec::new();
    for (&dim, &lanes) in dims.iter().zip(shape) {
        let Some(dim) = dim else {
            in_bounds.push(true);
            continue;
        };
        extents[dim] = (lanes + g.rng.i64(-1..3)).max(1);
        start[dim] = start[dim].min(extents[dim] - 1);
        in_bounds.push(start[dim] + lanes <= extents[dim] && g.chance(60));
    }
    let ty = g.any_type(g.element, &extents);
    let (buffer, start) = (g.buffer_argument(ty), g.indices(&start));
    let lanes: Vec<_> = (0..rank)
        .filter_map(|dim| Some(shape[dims.iter().position(|&it| it == Some(dim))?]))
        .collect();
    let mask = (!lanes.is_empty() && g.chance(25)).then(|| format!(", {}", mask(g, &lanes).0));
    let results = dims.iter().map(|dim| dim.map_or("0".to_owned(), |dim| format!("d{dim}")));
    let rest = format!(
        "{} {{in_bounds = [{}], permutation_map = {}}}",
        mask.unwrap_or_default(),
        list(in_bounds),
        map(rank, results)
    );
    let place = format!("{}[{start}]", buffer.name);
    (buffer, place, rest)
}

fn read_in(g: &mut Generator, shape: &[i64]) -> Vector {
    let ((buffer, place, rest), padding) =
        (transfer(g, shape, true), g.any_constant(g.element).name);
    made(g, shape, |ty| format!("vector.transfer_read {place}, {padding}{rest} : {buffer}, {ty}"))
}

fn write_out(g: &mut Generator, vector: &Vector) {
    let (buffer, place, rest) = transfer(g, &vector.shape, false);
    g.line(format!("vector.transfer_write {}, {place}{rest} : {vector}, {buffer}", vector.name));
}

fn load_lanes(g: &mut Generator, lanes: i64) -> Vector {
    let (buffer, start) = (g.buffer_argument(g.static_type(&[lanes + 2])), g.rng.i64(0..3));
    let place = format!("{}[{}]", buffer.name, g.index(start));
    if g.chance(25) {
        return made(g, &[lanes], |ty| format!("vector.load {place} : {buffer}, {ty}"));
    }
    let ((name, mask), other) = (mask(g, &[lanes]), operand(g, &[lanes]).name);
    if g.chance(60) {
        let op = g.pick(&["maskedload", "expandload"]);
        return made(g, &[lanes], |ty| {
            format!("vector.{op} {place}, {name}, {other} : {buffer}, {mask}, {ty} into {ty}")
        });
    }
    let (literal, indices) =
        (list((0..lanes).map(|_| g.rng.i64(0..lanes))), type_of(&[lanes], "i32"));
    let offsets = g.op(format!("arith.constant dense<[{literal}]> : {indices}"));
    made(g, &[lanes], |ty| {
        format!(
            "vector.gather {place} [{offsets}], {name}, {other} : {buffer}, {indices}, {mask}, {ty} into {ty}"
        )
    })
}

fn elementwise(g: &mut Generator, a: Vector) -> Vector {
    let (b, op) = (operand(g, &a.shape), g.any_binary_op(a.element));
    if g.chance(25) {
        let (name, mask) = mask(g, &a.shape);
        return made(g, &a.shape, |ty| {
            format!("arith.select {name}, {}, {} : {mask}, {ty}", a.name, b.name)
        });
    }
    made(g, &a.shape, |ty| format!("{op} {}, {} : {ty}", a.name, b.name))
}

fn broadcast(g: &mut Generator, source: Vector) -> Vector {
    let mut shape: Vec<_> = source
        .shape
        .iter()
        .map(|&extent| if extent == 1 { g.rng.i64(1..4) } else { extent })
        .collect();
    if shape.len() < MAX_RANK {
        shape.insert(0, g.rng.i64(1..4));
    }
    made(g, &shape, |ty| format!("vector.broadcast {} : {source} to {ty}", source.name))
}

fn transpose(g: &mut Generator, source: Vector) -> Vector {
    let order = g.permutation(source.shape.len());
    let shape: Vec<_> = order.iter().map(|&dim| source.shape[dim]).collect();
    made(g, &shape, |ty| {
        format!("vector.transpose {}, [{}] : {source} to {ty}", source.name, list(&order))
    })
}

fn reshape(g: &mut Generator, source: Vector) -> Vector {
    let mut shape = vec![source.shape.iter().product::<i64>()];
    for _ in 0..g.rng.usize(..MAX_RANK) {
        let inner = g.pick(&(1..=shape[0]).filter(|it| shape[0] % it == 0).collect::<Vec<_>>());
        shape[0] /= inner;
        shape.insert(1, inner);
    }
    made(g, &shape, |ty| format!("vector.shape_cast {} : {source} to {ty}", source.name))
}

/// The text of a position in a vector, and the shape of what lies there.
fn position(g: &mut Generator, whole: &Vector) -> (String, Vec<i64>) {
    let (outer, inner) = whole.shape.split_at(g.rng.usize(1..=whole.shape.len()));
    let index = |&extent: &i64| {
        let at = g.rng.i64(0..extent);
        if g.chance(15) { g.constant_index(at) } else { at.to_string() }
    };
    (list(outer.iter().map(index)), inner.into())
}

fn extract(g: &mut Generator, whole: Vector) -> Vector {
    let (position, shape) = position(g, &whole);
    made(g, &shape, |ty| format!("vector.extract {}[{position}] : {ty} from {whole}", whole.name))
}

fn insert(g: &mut Generator, whole: Vector) -> Vector {
    let (position, shape) = position(g, &whole);
    let part = operand(g, &shape);
    made(g, &whole.shape, |ty| {
        format!("vector.insert {}, {}[{position}] : {part} into {ty}", part.name, whole.name)
    })
}

fn slice(g: &mut Generator, whole: Vector) -> Vector {
    let sizes: Vec<_> = whole.shape.iter().map(|&extent| g.rng.i64(1..=extent)).collect();
    let offsets =
        list(whole.shape.iter().zip(&sizes).map(|(extent, size)| g.rng.i64(0..=extent - size)));
    let common = format!("offsets = [{offsets}], strides = [{}]", list(sizes.iter().map(|_| 1)));
    if g.chance(55) {
        let attributes = format!("{common}, sizes = [{}]", list(&sizes));
        return made(g, &sizes, |ty| {
            format!(
                "vector.extract_strided_slice {} {{{attributes}}} : {whole} to {ty}",
                whole.name
            )
        });
    }
    let part = operand(g, &sizes);
    made(g, &whole.shape, |ty| {
        format!(
            "vector.insert_strided_slice {}, {} {{{common}}} : {part} into {ty}",
            part.name, whole.name
        )
    })
}

fn shuffle(g: &mut Generator, a: Vector) -> Vector {
    let (b, mut shape) = (operand(g, &a.shape), a.shape.clone());
    if g.chance(25) {
        shape[a.shape.len() - 1] *= 2;
        return made(g, &shape, |ty| {
            format!("vector.interleave {}, {} : {a} -> {ty}", a.name, b.name)
        });
    }
    shape[0] = g.rng.i64(1..5);
    let picks = list((0..shape[0]).map(|_| g.rng.i64(0..2 * a.shape[0])));
    made(g, &shape, |_| format!("vector.shuffle {}, {} [{picks}] : {a}, {b}", a.name, b.name))
}

fn kind(g: &mut Generator) -> &'static str {
    match g.element.is_float() {
        true => g.pick(&["add", "add", "mul", "maximumf", "minimumf", "maxnumf"]),
        false => g.pick(&["add", "add", "mul", "minsi", "maxui", "and", "xor"]),
    }
}

fn reduce(g: &mut Generator, source: Vector) -> Vector {
    let (kind, rank) = (kind(g), source.shape.len());
    let mut reduced = g.permutation(rank);
    reduced.truncate(g.rng.usize(1..=rank));
    reduced.sort_unstable();
    let shape: Vec<_> =
        (0..rank).filter(|dim| !reduced.contains(dim)).map(|dim| source.shape[dim]).collect();
    let (start, name) = (operand(g, &shape).name, &source.name);
    let is_plain = rank == 1 && g.chance(70);
    maskable(g, &source.shape, &shape, |ty| match is_plain {
        true => format!("vector.reduction <{kind}>, {name}, {start} : {source} into {ty}"),
        false => format!(
            "vector.multi_reduction <{kind}>, {name}, {start} [{}] : {source} to {ty}",
            list(&reduced)
        ),
    })
}

/// Sums over one dimension of `left`, and may add one that only the other factor has.
fn contract(g: &mut Generator, left: Vector) -> Vector {
    let (rank, mut loops) = (left.shape.len(), left.shape.clone());
    if rank == 1 && g.chance(40) {
        let columns = g.rng.i64(1..5);
        let (right, shape, kind) = (operand(g, &[columns]), [loops[0], columns], kind(g));
        let start = operand(g, &shape).name;
        return made(g, &shape, |_| {
            format!(
                "vector.outerproduct {}, {}, {start} {{kind = #vector.kind<{kind}>}} : {left}, {right}",
                left.name, right.name
            )
        });
    }
    loops.extend(g.chance(60).then(|| g.rng.i64(1..4)));
    let summed = g.rng.usize(..rank);
    let mut dims = [
        (0..loops.len()).filter(|&dim| dim == summed || dim >= rank).collect::<Vec<_>>(),
        (0..loops.len()).filter(|&dim| dim != summed).collect(),
    ];
    dims.iter_mut().for_each(|dims| g.rng.shuffle(dims));
    let [right, start] = dims
        .each_ref()
        .map(|dims| operand(g, &dims.iter().map(|&dim| loops[dim]).collect::<Vec<_>>()));
    let maps =
        list([&(0..rank).collect(), &dims[0], &dims[1]].map(|dims| projection(loops.len(), dims)));
    let iterators = list(
        (0..loops.len()).map(|dim| if dim == summed { "\"reduction\"" } else { "\"parallel\"" }),
    );
    let operands = list([&left.name, &right.name, &start.name]);
    maskable(g, &loops, &start.shape, |ty| {
        format!(
            "vector.contract {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} {operands} : {left}, {right} into {ty}"
        )
    })
}

fn scan(g: &mut Generator, source: Vector) -> Vector {
    if source.shape.len() < 2 {
        return source;
    }
    let (dim, mut rest) = (g.rng.usize(..source.shape.len()), source.shape.clone());
    rest.remove(dim);
    let (start, kind, is_inclusive, [name, last]) =
        (operand(g, &rest), kind(g), g.rng.bool(), [(); 2].map(|()| g.name()));
    g.line(format!(
        "{name}, {last} = vector.scan <{kind}>, {}, {} {{inclusive = {is_inclusive}, reduction_dim = {dim}}} : {source}, {start}",
        source.name, start.name
    ));
    Vector { name, ..source }
}
