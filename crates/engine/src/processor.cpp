// What LLVM knows about processors, which its C API does not tell.

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

// The name of processor number `index` of the machine's architecture, or null after the last.
extern "C" const char *kerf_processor_name(const llvm::TargetMachine *machine, size_t index) {
    auto processors = machine->getMCSubtargetInfo()->getAllProcessorDescriptions();
    return index < processors.size() ? processors[index].Key : nullptr;
}

// Whether code for the machine may use the feature called `name`.
extern "C" bool kerf_processor_has(const llvm::TargetMachine *machine, const char *name) {
    const llvm::MCSubtargetInfo *processor = machine->getMCSubtargetInfo();
    for (const auto &feature : processor->getAllProcessorFeatures())
        if (llvm::StringRef(feature.Key) == name)
            return processor->hasFeature(feature.Value);
    return false;
}
