//! Small random programs with any control flow, for the uniformity analysis.

use std::fmt::Write;

use fastrand::Rng;

/// The declarations that [`Program::to_ir`] needs.
pub const PRELUDE: &str = "target triple = \"amdgcn-amd-amdhsa\"
declare i32 @llvm.amdgcn.s.getreg(i32)
";

/// An `i32`.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// A constant.
    Number(u32),
    /// The value with this number, which is named `%vN`.
    Value(usize),
}

/// How a value is computed.
#[derive(Clone, Debug)]
pub enum Definition {
    /// A phi, with an operand for each predecessor.
    Phi(Vec<(usize, Operand)>),
    /// A sum.
    Add(Operand, Operand),
    /// Any number, and another in each lane.
    PerLane,
    /// Any number, but the same for lanes that compute it together.
    PerWave,
}

/// A basic block, which is named `%bN`.
#[derive(Clone, Debug)]
pub struct Node {
    /// The numbers of its values, phis first.
    pub values: Vec<usize>,
    /// What chooses among the successors, modulo their count.
    pub selector: Operand,
    /// Its successors.
    pub successors: Vec<usize>,
}

/// A function with one source of divergence, its parameter. With more, LLVM's report would depend on addresses.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its blocks, from the entry.
    pub nodes: Vec<Node>,
    /// Its values, by number.
    pub definitions: Vec<Definition>,
}

impl Program {
    /// A program of up to `most_blocks` blocks. About half of them have only reducible cycles by construction.
    pub fn random(rng: &mut Rng, most_blocks: usize) -> Self {
        let graph = random_graph(rng, most_blocks);
        let mut program = Self { nodes: Vec::new(), definitions: Vec::new() };
        let lane_odds = rng.u32(1..=4);
        for (block, successors) in graph.iter().enumerate() {
            let first = program.definitions.len();
            let phis = if block == 0 { 0 } else { rng.usize(..=2) };
            program.definitions.extend(vec![Definition::Phi(Vec::new()); phis]);
            program.definitions.push(if rng.u32(..10) < lane_odds { Definition::PerLane } else { Definition::PerWave });
            program.definitions.push(Definition::Add(Operand::Number(0), Operand::Number(0)));
            let values = (first..program.definitions.len()).collect();
            program.nodes.push(Node { values, selector: Operand::Number(0), successors: successors.clone() });
        }
        program.choose_operands(rng, &dominators(&graph));
        program
    }

    fn choose_operands(&mut self, rng: &mut Rng, dominators: &[Vec<usize>]) {
        let nodes = self.nodes.clone();
        let pick = |rng: &mut Rng, block: usize, except: Option<usize>| {
            let values = dominators[block].iter().flat_map(|&above| &nodes[above].values);
            let chosen = rng.choice(values.copied().filter(|&value| Some(value) != except).collect::<Vec<_>>());
            chosen.filter(|_| rng.u32(..3) > 0).map_or_else(|| Operand::Number(rng.u32(..3)), Operand::Value)
        };
        for (block, node) in nodes.iter().enumerate() {
            let predecessors = (0..nodes.len()).filter(|&from| nodes[from].successors.contains(&block));
            for &value in &node.values {
                match &mut self.definitions[value] {
                    Definition::Phi(incoming) => {
                        incoming.extend(predecessors.clone().map(|from| (from, pick(rng, from, None))));
                    }
                    Definition::Add(left, right) => {
                        (*left, *right) = (pick(rng, block, Some(value)), pick(rng, block, Some(value)));
                    }
                    Definition::PerLane | Definition::PerWave => {}
                }
            }
            let fresh = Operand::Value(node.values[node.values.len() - 2]);
            self.nodes[block].selector = if rng.u32(..4) > 0 { fresh } else { pick(rng, block, None) };
        }
    }

    /// The definition of a function with this name.
    pub fn to_ir(&self, name: &str) -> String {
        let mut text = format!("define void @{name}(ptr addrspace(1) %lane) {{\n");
        for (block, node) in self.nodes.iter().enumerate() {
            writeln!(text, "b{block}:").unwrap();
            for &value in &node.values {
                writeln!(text, "  %v{value} = {}", self.expression(block, &self.definitions[value])).unwrap();
            }
            let Some((default, others)) = node.successors.split_first() else {
                text += "  ret void\n";
                continue;
            };
            let cases: String = (1..).zip(others).map(|(case, to)| format!(" i32 {case}, label %b{to}")).collect();
            writeln!(text, "  %s{block} = urem i32 {}, {}", operand(node.selector), node.successors.len()).unwrap();
            writeln!(text, "  switch i32 %s{block}, label %b{default} [{cases} ]").unwrap();
        }
        text + "}\n"
    }

    fn expression(&self, block: usize, definition: &Definition) -> String {
        match definition {
            Definition::Phi(incoming) => {
                let edges = incoming.iter().flat_map(|&(from, value)| {
                    let repeats = self.nodes[from].successors.iter().filter(|&&to| to == block);
                    repeats.map(move |_| format!("[ {}, %b{from} ]", operand(value)))
                });
                format!("phi i32 {}", edges.collect::<Vec<_>>().join(", "))
            }
            Definition::Add(left, right) => format!("add i32 {}, {}", operand(*left), operand(*right)),
            Definition::PerLane => "load volatile i32, ptr addrspace(1) %lane".to_owned(),
            Definition::PerWave => "call i32 @llvm.amdgcn.s.getreg(i32 0)".to_owned(),
        }
    }
}

fn operand(operand: Operand) -> String {
    match operand {
        Operand::Number(number) => number.to_string(),
        Operand::Value(value) => format!("%v{value}"),
    }
}

/// Forward edges that reach every block, and then backward ones.
fn random_graph(rng: &mut Rng, most_blocks: usize) -> Vec<Vec<usize>> {
    let count = rng.usize(2..=most_blocks);
    let mut graph = vec![Vec::new(); count];
    for to in 1..count {
        for _ in 0..rng.usize(1..=2) {
            let reach = if rng.bool() { to.min(2) } else { to };
            graph[to - rng.usize(1..=reach)].push(to);
        }
    }
    let (dominators, is_reducible) = (dominators(&graph), rng.bool());
    for _ in 0..rng.usize(..=count.div_ceil(2)) {
        let from = rng.usize(1..count);
        let to =
            if is_reducible { dominators[from][rng.usize(1..dominators[from].len())] } else { rng.usize(1..=from) };
        graph[from].push(to);
    }
    graph.iter_mut().for_each(|successors| rng.shuffle(successors));
    graph
}

/// For each block, the blocks that dominate it, the entry first.
fn dominators(graph: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut dominators = vec![Vec::new(); graph.len()];
    for removed in 0..graph.len() {
        let (mut seen, mut pending) = (vec![false; graph.len()], vec![0]);
        while let Some(block) = pending.pop() {
            if block != removed && !std::mem::replace(&mut seen[block], true) {
                pending.extend(&graph[block]);
            }
        }
        (0..graph.len()).filter(|&block| !seen[block]).for_each(|block| dominators[block].push(removed));
    }
    dominators
}
