//! Runs random programs lane by lane, and checks that what the analysis calls uniform is so.
//!
//! Two lanes execute a block together if, in every cycle around it, they have passed the header equally often since
//! they entered. That is the maximal convergence of LLVM's "Convergence and Uniformity".

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use kernarg::facts::{ModuleFacts, TargetOptions};
use kernarg::uniformity::Analysis;
use kernarg_ir::analysis::{Cycles, Predecessors};
use kernarg_ir::text::{self, ReadOptions};
use kernarg_ir::{Block, Entity};

use crate::support::cases;
use crate::support::programs::{Definition, Operand, PRELUDE, Program};

const WAVES: u32 = 4;
const LANES: u32 = 8;
const MOST_STEPS: u32 = 30;

/// A block, and the iteration of each cycle around it, from the inside out.
type Moment = (usize, Vec<u32>);

struct Machine<'a> {
    program: &'a Program,
    blocks: &'a [Block],
    cycles: Cycles,
}

impl Machine<'_> {
    /// Calls `observe` for each value that the lane computes.
    fn run_lane(&self, wave: u32, lane: u32, mut observe: impl FnMut(usize, &Moment, u32)) {
        let mut values = vec![0u32; self.program.definitions.len()];
        let mut iterations = vec![0; self.cycles.iter().len()];
        let (mut previous, mut block) = (0, 0);
        for step in 0..MOST_STEPS {
            let moment = (block, self.enter(previous, block, &mut iterations));
            let (node, before) = (&self.program.nodes[block], values.clone());
            for &value in &node.values {
                values[value] = match &self.program.definitions[value] {
                    Definition::Phi(incoming) => read(&before, incoming.iter().find(|it| it.0 == previous).unwrap().1),
                    Definition::Add(left, right) => read(&values, *left).wrapping_add(read(&values, *right)),
                    Definition::PerLane => scramble((wave, lane, step)),
                    Definition::PerWave => scramble((wave, &moment)),
                };
                observe(value, &moment, values[value]);
            }
            let Some(choice) = (read(&values, node.selector) as usize).checked_rem(node.successors.len()) else {
                return;
            };
            (previous, block) = (block, node.successors[choice]);
        }
    }

    fn enter(&self, previous: usize, block: usize, iterations: &mut [u32]) -> Vec<u32> {
        let (previous, block) = (self.blocks[previous], self.blocks[block]);
        let count = |cycle| {
            let iteration = &mut iterations[Entity::index(cycle)];
            let so_far = if self.cycles.contains(cycle, previous) { *iteration } else { 0 };
            *iteration = so_far + u32::from(self.cycles.header(cycle) == block);
            *iteration
        };
        self.cycles.around(block).map(count).collect()
    }

    /// For each value, whether two lanes computed it together and got different results.
    fn differing_values(&self) -> Vec<bool> {
        let mut differs = vec![false; self.program.definitions.len()];
        for wave in 0..WAVES {
            let mut results = HashMap::new();
            for lane in 0..LANES {
                self.run_lane(wave, lane, |value, moment, result| {
                    differs[value] |= *results.entry(scramble_wide((value, moment))).or_insert(result) != result;
                });
            }
        }
        differs
    }
}

fn read(values: &[u32], operand: Operand) -> u32 {
    match operand {
        Operand::Number(number) => number,
        Operand::Value(value) => values[value],
    }
}

fn scramble_wide(seed: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(seed)
}

fn scramble(seed: impl Hash) -> u32 {
    scramble_wide(seed) as u32
}

#[test]
fn no_uniform_value_differs_between_lanes_that_run_together() {
    let (mut uniform_phis, mut differing_phis) = (0, 0);
    for seed in 0..cases(2000) {
        let program = Program::random(&mut fastrand::Rng::with_seed(seed), 3 + seed as usize % 10);
        let source = format!("{PRELUDE}{}", program.to_ir("k"));
        let module = text::parse(source.as_bytes(), &ReadOptions::default()).unwrap();
        let facts = ModuleFacts::new(&module, &TargetOptions::default()).unwrap();
        let (kernel, body) = module.bodies.iter(&module.globals).next().unwrap();
        let uniformity = Analysis::new(&module, &facts).of(kernel, body);

        let cycles = Cycles::new(body, &Predecessors::new(body));
        let differs = Machine { program: &program, blocks: &body.layout, cycles }.differing_values();
        let numbered = body.insts().filter(|&inst| matches!(body.name_of(inst.into()), Some([b'v', ..])));
        for (value, inst) in numbered.enumerate() {
            let is_uniform = !uniformity.is_divergent(inst);
            assert!(!(is_uniform && differs[value]), "seed {seed}: %v{value} differs between lanes\n{source}");
            if matches!(program.definitions[value], Definition::Phi(_)) {
                uniform_phis += u32::from(is_uniform);
                differing_phis += u32::from(differs[value]);
            }
        }
    }
    // Neither an analysis that calls everything divergent nor lanes that never differ can pass.
    assert!(uniform_phis > differing_phis / 2 && differing_phis > uniform_phis / 10, "{uniform_phis} {differing_phis}");
}
