//! Programs that several topics use.

/// Three nested crops, one of them rank-reducing, behind casts.
pub const CROPS: &str = "
func.func @main(%x: tensor<3x40x50xf32>, %at: index) -> tensor<10x20xf32> {
  %any = tensor.cast %x : tensor<3x40x50xf32> to tensor<?x?x?xf32>
  %image = tensor.extract_slice %any[%at, 0, 0] [1, 40, 50] [1, 1, 1] : tensor<?x?x?xf32> to tensor<40x50xf32>
  %wide = tensor.extract_slice %image[2, 3] [30, 45] [1, 1] : tensor<40x50xf32> to tensor<30x45xf32>
  %r = tensor.extract_slice %wide[1, 44] [10, 20] [3, -2] : tensor<30x45xf32> to tensor<10x20xf32>
  return %r : tensor<10x20xf32>
}";

/// Writes one row of a cache.
pub const APPEND: &str = "
func.func @main(%cache: tensor<64x32xf32>, %row: tensor<32xf32>, %at: index) -> tensor<64x32xf32> {
  %r = tensor.insert_slice %row into %cache[%at, 0] [1, 32] [1, 1] : tensor<32xf32> into tensor<64x32xf32>
  return %r : tensor<64x32xf32>
}";

/// Each sweep replaces the inside of a grid by a sum of neighbours.
pub const STENCIL: &str = "
func.func @main(%grid: tensor<34x66xf32>, %sweeps: index) -> tensor<34x66xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %sweeps step %c1 iter_args(%g = %grid) -> tensor<34x66xf32> {
    %up = tensor.extract_slice %g[0, 1] [32, 64] [1, 1] : tensor<34x66xf32> to tensor<32x64xf32>
    %right = tensor.extract_slice %g[1, 2] [32, 64] [1, 1] : tensor<34x66xf32> to tensor<32x64xf32>
    %sum = arith.addf %up, %right : tensor<32x64xf32>
    %next = tensor.insert_slice %sum into %g[1, 1] [32, 64] [1, 1] : tensor<32x64xf32> into tensor<34x66xf32>
    scf.yield %next : tensor<34x66xf32>
  }
  return %r : tensor<34x66xf32>
}";

/// A temporary of dynamic size in each trip, and a slice that fails for a large `%at`.
pub const GROWING: &str = "
func.func @main(%x: tensor<?xf32>, %at: index) -> tensor<1xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %long = scf.for %i = %c0 to %c4 step %c1 iter_args(%t = %x) -> tensor<?xf32> {
    %twice = tensor.concat dim(0) %t, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  }
  %r = tensor.extract_slice %long[%at] [1] [1] : tensor<?xf32> to tensor<1xf32>
  return %r : tensor<1xf32>
}";

pub fn softmax(shape: &str) -> String {
    format!(
        "func.func @main(%x: tensor<{shape}xf32>) -> tensor<{shape}xf32> {{
           %r = linalg.softmax dimension(1) ins(%x : tensor<{shape}xf32>) outs(%x : tensor<{shape}xf32>) -> tensor<{shape}xf32>
           return %r : tensor<{shape}xf32>
         }}"
    )
}

/// `%y + %x` for tensors of these types, indexed by these maps of `(i, j, k)`.
pub fn accumulate((x, x_map): (&str, &str), (y, y_map): (&str, &str)) -> String {
    let element = y.rsplit('x').next().unwrap();
    let add = if element.starts_with('i') { "addi" } else { "addf" };
    let loops: Vec<_> = ["i", "j", "k"]
        .into_iter()
        .filter(|dim| x_map.contains(dim) || y_map.contains(dim))
        .collect();
    let kinds: Vec<_> = loops
        .iter()
        .map(|dim| if y_map.contains(dim) { "parallel" } else { "reduction" })
        .collect();
    let loops = loops.join(", ");
    format!(
        "func.func @main(%x: tensor<{x}>, %y: tensor<{y}>) -> tensor<{y}> {{
           %r = linalg.generic {{
               indexing_maps = [affine_map<({loops}) -> ({x_map})>, affine_map<({loops}) -> ({y_map})>],
               iterator_types = {kinds:?}}} ins(%x : tensor<{x}>) outs(%y : tensor<{y}>) {{
           ^bb0(%a: {element}, %b: {element}):
             %sum = arith.{add} %b, %a : {element}
             linalg.yield %sum : {element}
           }} -> tensor<{y}>
           return %r : tensor<{y}>
         }}"
    )
}

pub fn matmul([m, k, n]: [usize; 3], operand: &str, result: &str) -> String {
    let (a, b, c) = (
        format!("tensor<{m}x{k}x{operand}>"),
        format!("tensor<{k}x{n}x{operand}>"),
        format!("tensor<{m}x{n}x{result}>"),
    );
    format!(
        "func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
           %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
           return %r : {c}
         }}"
    )
}
