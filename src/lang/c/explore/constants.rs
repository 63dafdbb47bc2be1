//! Turns the numbers that a model wrote out into arguments that the fuzzer chooses.

use crate::lang::c::source::{Constant, Library};
use crate::lang::c::synthesis::script::MAX_NUMBERS;
use crate::lang::c::synthesis::{Number, Role, roles_of, with_helpers};

const ENTRY: &str = "
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_begin(data, size);
    struct fuzz_span input = fuzz_bytes(-1);
    fuzz_calls(input.data, input.size);
    fuzz_end();
    return 0;
}
";

/// Only numbers that the library checks are fuzzed. An input that has no record for one gives the model's constant.
pub fn fuzzed(harness: &str, constants: &[Constant], library: &Library) -> Option<String> {
    let number = |constant: &Constant| {
        let function = library.function(&constant.function).filter(|function| function.name == constant.function)?;
        let parameter = function.parameters.get(constant.parameter)?;
        let number = Number::of(&parameter.kind, &parameter.effects, parameter.is_limited, library);
        (roles_of(function, library)[constant.parameter] == Role::Number && !number.is_guess)
            .then_some((constant.bytes.clone(), number))
    };
    let mut numbers: Vec<_> = constants.iter().filter_map(number).take(MAX_NUMBERS).collect();
    numbers.sort_by_key(|(bytes, _)| bytes.start);
    let mut text = Some(harness.to_owned()).filter(|_| !numbers.is_empty())?;
    for (index, (bytes, number)) in numbers.into_iter().enumerate().rev() {
        let own = harness.get(bytes.clone())?;
        text.replace_range(bytes, &format!("(fuzz_byte(0) ? {} : {own})", number.expression(index)));
    }
    let (heading, code) = text.split_once('\n')?;
    Some(format!("{heading}\n{}", with_helpers("", &(code.replace("LLVMFuzzerTestOneInput", "fuzz_calls") + ENTRY))))
}
