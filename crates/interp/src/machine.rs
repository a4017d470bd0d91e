//! Runs functions, regions and blocks. What each op does is in `ops`.

use std::fmt::Display;
use std::rc::Rc;

use kerf_ir::{Op, Position};
use rustc_hash::FxHashMap;

use crate::check::Constants;
use crate::data::{Addresses, Allocation, Array, Budget, Data, Extents, Scalar, Values};
use crate::events::Events;
use crate::fault::{Cause, Fault, Result};
use crate::global::Global;
use crate::ops::{self, Action, ParallelInsert};
use crate::origin::Origins;
use crate::overlap::expect_no_overlap;
use crate::program::{Block, Instruction, Program, Region};
use crate::scalar::ErrorBounds;
use crate::stack::StackTensors;
use crate::trace::Guard;

/// The choices in a run that leave a valid program's results alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mode {
    /// Run as the reference: work out how far each float may move under a correct compiler, and hold
    /// the program to the promises that passes rely on.
    pub tracks_error_bounds: bool,
    /// Round a sum of half floats once, as compiled code does, and not after each term.
    pub widens_half_sums: bool,
    /// Run parallel loops backwards, and watch them for races.
    pub runs_backwards: bool,
    /// Note the blocks and branches in the program's trace.
    pub is_traced: bool,
    /// Note in each element which op made it. No error bounds may be tracked meanwhile.
    pub notes_origins: bool,
    /// The seed of what external functions and unknown ops give. Without one they are errors.
    pub outside: Option<u64>,
}

pub(crate) struct Machine<'p, 'm> {
    pub program: &'p Program<'m>,
    /// The program that this one was made from, which tells what its lowered calls pass.
    pub original: Option<&'p Program<'m>>,
    pub budget: &'p Budget,
    pub mode: Mode,
    /// Numbers that are worth trying among made-up values.
    pub constants: Option<Rc<Constants>>,
    /// The values of the running function.
    slots: Vec<Data>,
    /// The number of frames: calls in progress, and scopes of `alloca`.
    pub depth: usize,
    stack_tensors: StackTensors,
    /// The iteration of the innermost `linalg` op.
    pub point: Extents,
    /// The number of terms in the innermost reduction.
    pub terms: f64,
    /// What the current `scf.forall.in_parallel` has asked for.
    pub inserts: Vec<ParallelInsert>,
    pub globals: FxHashMap<usize, Data>,
    /// What `memref.alloc` gave, and where.
    pub heap: Vec<(Rc<Allocation>, Option<Position>)>,
    /// The mask of the `vector.mask` whose op is about to run.
    pub mask: Option<Rc<Array>>,
    pub addresses: Addresses,
    pub events: Events,
    pub origins: Origins<'m>,
}

enum Flow {
    Next,
    Leave(Values),
    Jump(usize, Values),
}

impl<'p, 'm> Machine<'p, 'm> {
    pub fn new(program: &'p Program<'m>, budget: &'p Budget, mode: Mode) -> Self {
        program.runs.set(program.runs.get() + 1);
        Self {
            program,
            original: None,
            constants: None,
            budget,
            mode,
            slots: Vec::new(),
            depth: 0,
            stack_tensors: StackTensors::default(),
            point: Extents::new(),
            terms: 1.0,
            inserts: Vec::new(),
            globals: FxHashMap::default(),
            heap: Vec::new(),

            mask: None,
            addresses: Addresses::default(),
            events: Events::default(),
            origins: Origins::default(),
        }
    }

    pub fn error_bound(&self) -> ErrorBounds {
        if self.mode.tracks_error_bounds {
            ErrorBounds::Tracked { terms: self.terms }
        } else {
            ErrorBounds::Ignored
        }
    }

    #[inline]
    pub fn slot(&self, number: usize) -> &Data {
        &self.slots[number]
    }

    /// The memory of the global that is this symbol.
    pub fn global(&mut self, symbol: usize) -> Result<Data> {
        if let Some(global) = self.globals.get(&symbol) {
            return Ok(global.clone());
        }
        // Its first contents are there before any loop starts.
        let (global, races) = (Global::of(self.program, symbol)?, &self.budget.races);
        let memref = races.atomically(|| global.create(self))?;
        Ok(self.globals.entry(symbol).or_insert(memref.into()).clone())
    }

    /// Notes why another run may differ from this one although both are right.
    pub fn doubt(&self, op: Op<'_>, reason: impl Display) {
        let doubt =
            || Fault::new(Cause::Unsupported, format!("the versions differ, but {reason}")).at(op);
        self.program.trace.borrow_mut().doubt.get_or_insert_with(doubt);
    }

    /// Remembers memory that the program should free or return.
    pub fn note_allocation(&mut self, allocation: &Rc<Allocation>, position: Option<Position>) {
        if self.heap.len() == self.heap.capacity() {
            self.heap.retain(|(allocation, _)| allocation.is_live());
            self.heap.reserve(self.heap.len());
        }
        self.heap.push((allocation.clone(), position));
    }

    pub fn call(&mut self, function: usize, arguments: Values) -> Result<Values> {
        let body = self.program.body(function)?;
        let _frame = self.budget.charge(body.slots as u64, size_of::<Data>())?;
        let caller = std::mem::replace(&mut self.slots, vec![Scalar::UNDEFINED.into(); body.slots]);
        let results = self.run_in_frame(&body.region, arguments);
        self.slots = caller;
        results
    }

    /// Runs a region at whose end its `alloca`s are freed.
    pub fn run_in_frame(&mut self, region: &Region<'m>, arguments: Values) -> Result<Values> {
        let limit = self.budget.limits.depth;
        if self.depth >= limit {
            let message = format!("the call depth is over the limit of {limit} (--max-depth)");
            return Err(Fault::new(Cause::Limit, message));
        }
        self.depth += 1;
        let results = self.run(region, arguments);
        let results = results.and_then(|it| self.stack_tensors.leave(self.depth, &it).map(|()| it));
        self.addresses.leave(self.depth);
        self.depth -= 1;
        results
    }

    /// Runs a region, and gives the operands of the terminator that leaves it.
    pub fn run(&mut self, region: &Region<'m>, arguments: Values) -> Result<Values> {
        stacker::maybe_grow(256 << 10, 8 << 20, || {
            let mut flow = Flow::Jump(0, arguments);
            loop {
                flow = match flow {
                    Flow::Jump(next, arguments) if next < region.len() => {
                        self.run_block(&region[next], arguments)?
                    }
                    Flow::Leave(values) => return Ok(values),
                    _ => return Ok(Values::new()),
                };
            }
        })
    }

    /// Notes in the trace that a block is entered.
    #[inline]
    pub fn enter(&self, block: &Block<'m>) {
        let run = self.program.runs.get();
        if self.mode.is_traced && block.traced_in.replace(run) != run {
            self.program.trace.borrow_mut().entered.insert(block.source);
        }
    }

    fn run_block(&mut self, block: &Block<'m>, arguments: Values) -> Result<Flow> {
        self.enter(block);
        self.budget.step(block.instructions.len() as u64)?;
        self.assign(&block.arguments, arguments);
        for (done, instruction) in block.instructions.iter().enumerate() {
            let trace = &self.program.trace;
            let locate = |fault: Fault| {
                trace.borrow_mut().failed.get_or_insert(instruction.op);
                fault.after(done).at(instruction.op)
            };
            let action = match instruction.action.get() {
                Some(action) => action,
                None => {
                    let action = ops::decode(instruction.op, self.program).map_err(locate)?;
                    instruction.action.get_or_init(|| action)
                }
            };
            match action {
                Action::Leave | Action::Branch(_) => {
                    return self.jump(instruction, action).map_err(locate);
                }
                _ => match instruction.guard.as_deref() {
                    Some(guard) if self.mode.is_traced => {
                        self.execute_traced(instruction, action, guard)
                    }
                    _ => self.execute(instruction, action),
                },
            }
            .map_err(locate)?;
            if self.mode.notes_origins {
                for &slot in &instruction.results {
                    self.origins.note(instruction.op, &mut self.slots[slot], self.budget)?;
                }
            }
        }
        Ok(Flow::Next)
    }

    fn jump(&mut self, instruction: &Instruction<'m>, action: &Action) -> Result<Flow> {
        if let Some(guard) = instruction.guard.as_deref().filter(|_| self.mode.is_traced) {
            self.program.trace.borrow_mut().approach(instruction, guard, &self.slots);
        }
        let operands = self.take_operands(instruction);
        let Action::Branch(choose) = action else { return Ok(Flow::Leave(operands)) };
        choose(&operands).map(|(block, arguments)| Flow::Jump(block, arguments))
    }

    fn execute_traced(
        &mut self,
        instruction: &Instruction<'m>,
        action: &Action,
        guard: &Guard,
    ) -> Result<()> {
        let trace = &self.program.trace;
        let decision = trace.borrow_mut().approach(instruction, guard, &self.slots);
        let condition = guard.condition(&self.slots);
        self.execute(instruction, action).map_err(|fault| {
            match decision.filter(|_| instruction.op.is("cf.assert")) {
                Some(it) => fault.hint(it.found, it.wanted).after(it.comparison),
                None => fault,
            }
        })?;
        if let Some(holds) = condition.filter(|_| !instruction.regions.is_empty()) {
            let results = instruction.results.iter().map(|&slot| &self.slots[slot]);
            trace.borrow_mut().add_results(instruction.op, holds, results);
        }
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, instruction: &Instruction<'m>, action: &Action) -> Result<()> {
        let result = match action {
            Action::Scalar(op) => {
                let mut operands = [Scalar::new(0); 3];
                for (operand, &slot) in operands.iter_mut().zip(&instruction.operands) {
                    *operand = self.slots[slot].scalar()?;
                }
                op.apply(operands, self.error_bound())?
            }
            Action::Direct(run) => run(self, &instruction.operands)?,
            Action::General(run) => return self.execute_general(instruction, run),
            Action::Leave | Action::Branch(_) => unreachable!("a terminator jumps"),
        };
        self.drop_dead(instruction);
        if let Some(&slot) = instruction.results.first() {
            self.slots[slot] = result.into();
        }
        Ok(())
    }

    fn execute_general(&mut self, instruction: &Instruction<'m>, run: &ops::General) -> Result<()> {
        let operands = self.take_operands(instruction);
        if self.mode.tracks_error_bounds {
            expect_no_overlap(instruction.op, &operands, self.budget)?;
        }
        let viewed = operands.first().filter(|_| instruction.is_tensor_view);
        let stack_depth = viewed.and_then(|source| self.stack_tensors.owner(source));
        let results = run(self, instruction, operands)?;
        if results.len() < instruction.results.len() {
            return Err(Fault::unsupported("a region that ends with an unknown op"));
        }
        if let Some(depth) = stack_depth {
            self.stack_tensors.add(&results[0], depth);
        }
        self.finish(instruction, results)
    }

    fn take_operands(&mut self, instruction: &Instruction<'m>) -> Values {
        let mut operands = Values::new();
        for &slot in &instruction.operands {
            operands.push(self.slots[slot].clone());
        }
        if instruction.regions.is_empty() {
            self.drop_dead(instruction);
        }
        operands
    }

    /// Stores the results, which must be as their types say. That is all there is to a cast.
    fn finish(&mut self, instruction: &Instruction<'m>, results: Values) -> Result<()> {
        for (number, promise) in &instruction.shaped {
            promise.check(&results[*number]).map_err(|mut fault| {
                let ty = instruction.op.result(*number).ty();
                fault.0.message = format!("the result is not a `{ty}`: {}", fault.0.message);
                fault.after(usize::MAX)
            })?;
        }
        self.drop_dead(instruction);
        self.assign(&instruction.results, results);
        Ok(())
    }

    fn drop_dead(&mut self, instruction: &Instruction<'m>) {
        for &slot in &instruction.last_uses {
            self.slots[slot] = Scalar::UNDEFINED.into();
        }
    }

    fn assign(&mut self, slots: &[usize], values: Values) {
        for (&slot, value) in slots.iter().zip(values) {
            self.slots[slot] = value;
        }
    }
}
