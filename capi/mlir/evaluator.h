// Computes the results of an operation from constant operands, without changing the program.
//
// It follows a call into its function, and runs the body of an element-wise linalg operation on whole arrays. The
// values in between are plain bytes, since MLIR would keep an attribute for as long as its context lives.

#ifndef EVERYFLOAT_MLIR_EVALUATOR_H
#define EVERYFLOAT_MLIR_EVALUATOR_H

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/IR/SymbolTable.h>
#include <mlir/Interfaces/IndexingMapOpInterface.h>

#include "operations.h"

namespace everyfloat::plugin {

/// The value of a constant, in the layout of an `ef_constant`. Its type is null if the value is not known.
struct Known {
    mlir::Type type;
    llvm::ArrayRef<char> bytes;
    /// It keeps the bytes alive, unless they are MLIR's.
    std::shared_ptr<const void> owner;
    /// The name of the operation that gave the value, whose dialect may have a constant for it.
    std::optional<mlir::OperationName> origin;

    /// The same bytes under another type. A scalar so becomes a splat.
    [[nodiscard]] Known as(mlir::Type other) const { return {type ? other : nullptr, bytes, owner, origin}; }

    [[nodiscard]] uint64_t stored_elements() const {
        const bool is_complex = mlir::isa<mlir::ComplexType>(mlir::getElementTypeOrSelf(type));
        return bytes.size() / llvm::divideCeil(number_bits(number_type(type)), 8) / (is_complex ? 2 : 1);
    }
};

using Knowns = llvm::SmallVector<Known, 3>;

class LLVM_LIBRARY_VISIBILITY Evaluator {
public:
    /// Only the functions inside `root` are read, since another thread may be changing the others.
    Evaluator(mlir::Operation *root, bool exact, uint64_t max_elements)
        : root_(root), exact_(exact), max_elements_(max_elements) {}

    /// Whether the folder has the last word on this operation, so that MLIR's own folder must not be asked.
    bool decides(mlir::Operation *operation) { return knows_(operation->getName()) && has_floats(operation); }

    /// The results of an operation of the program. There are none if it must stay.
    Knowns results_of(mlir::Operation *operation) {
        if (!knows_(operation->getName()) && !is_linalg(operation) && !has_name(operation, "func.call")) {
            return {};
        }
        const Scope constants;
        return evaluate(operation, operands_of(operation, constants), operation->getResultTypes(), constants);
    }

private:
    using Scope = llvm::DenseMap<mlir::Value, Known>;
    /// The extents of the arrays that stand for the scalars of a body, if the block is such a body.
    using Loops = std::optional<llvm::ArrayRef<int64_t>>;

    static constexpr size_t MAX_DEPTH = 256;
    /// The work on calls, in bytes, is this much for any program, and so much more for each byte of it and of the
    /// limit.
    static constexpr uint64_t WORK = 1U << 22U, WORK_PER_BYTE = 64, BYTES_PER_OPERATION = 64;

    static bool is_linalg(mlir::Operation *operation) {
        return operation->getName().getDialectNamespace() == "linalg" && operation->getNumRegions() == 1;
    }

    static bool are_known(llvm::ArrayRef<Known> values) {
        return llvm::all_of(values, [](const Known &value) { return value.type != nullptr; });
    }

    Known read(mlir::Attribute attribute, mlir::Type type, mlir::OperationName origin) {
        if (!attribute || !types_(type)) {
            return {};
        }
        std::vector<char> spare;
        const auto bytes = bytes_of(attribute, type, spare);
        const auto owner = spare.empty() ? nullptr : std::make_shared<std::vector<char>>(std::move(spare));
        return bytes ? Known{type, *bytes, owner, origin} : Known{};
    }

    Known look_up(mlir::Value value, const Scope &scope) {
        if (const auto found = scope.find(value); found != scope.end()) {
            return found->second;
        }
        const mlir::Attribute attribute = constant_value(value);
        return attribute ? read(attribute, value.getType(), value.getDefiningOp()->getName()) : Known{};
    }

    Knowns operands_of(mlir::Operation *operation, const Scope &scope) {
        return llvm::map_to_vector<3>(operation->getOperands(), [&](mlir::Value it) { return look_up(it, scope); });
    }

    /// Asks the library.
    Knowns apply(const std::string &name, llvm::ArrayRef<Known> values, mlir::TypeRange types,
                 const std::string &options, const char *attributes = nullptr) {
        std::vector<ef_constant> operands;
        std::vector<const ef_type *> result_types;
        for (const Known &value : values) {
            const std::optional<ef_type> &described = types_(value.type);
            operands.push_back({described ? &*described : nullptr, value.bytes.data(), value.bytes.size()});
        }
        for (const mlir::Type type : types) {
            const std::optional<ef_type> &described = types_(type);
            result_types.push_back(described ? &*described : nullptr);
        }
        const std::string all = options + " max-elements=" + std::to_string(max_elements_) + (exact_ ? " exact" : "");
        auto folded = fold(name.c_str(), operands, result_types, all.c_str(), attributes);
        if (!folded) {
            return {};
        }
        const auto owner = std::make_shared<std::vector<Buffer>>(std::move(folded).value().value);
        Knowns results;
        for (const auto &[buffer, type] : llvm::zip(*owner, types)) {
            results.push_back({type, {buffer.data(), buffer.size()}, owner, std::nullopt});
        }
        return results;
    }

    /// Asks MLIR's folder, about a copy of the operation that has these operands and result types.
    Knowns apply_in_host(mlir::Operation *operation, llvm::ArrayRef<Known> values, mlir::TypeRange types) {
        if (!are_known(values) || operation->getNumRegions() + operation->getNumSuccessors() > 0) {
            return {};
        }
        mlir::Block scratch;
        mlir::Operation *copy = operation->clone();
        scratch.push_back(copy);
        llvm::SmallVector<mlir::Attribute> attributes;
        for (const auto &[place, value] : llvm::enumerate(values)) {
            copy->setOperand(place, scratch.addArgument(value.type, operation->getLoc()));
            attributes.push_back(attribute_of(value.bytes, value.type));
        }
        for (auto [result, type] : llvm::zip(copy->getResults(), types)) {
            result.setType(type);
        }
        llvm::SmallVector<mlir::OpFoldResult> folded;
        static_cast<void>(copy->fold(attributes, folded));
        Knowns results;
        for (const auto &[result, type] : llvm::zip(folded, types)) {
            const auto operand = mlir::dyn_cast_if_present<mlir::BlockArgument>(mlir::dyn_cast<mlir::Value>(result));
            results.push_back(operand ? values[operand.getArgNumber()]
                                      : read(mlir::dyn_cast<mlir::Attribute>(result), type, operation->getName()));
        }
        return are_known(results) ? results : Knowns{};
    }

    // Calls nest at most `MAX_DEPTH` deep, and a body cannot hold another.
    // NOLINTBEGIN(misc-no-recursion)

    Knowns evaluate(mlir::Operation *operation, llvm::ArrayRef<Known> values, mlir::TypeRange types,
                    const Scope &scope) {
        if (is_linalg(operation)) {
            return map_elements(operation, values, scope);
        }
        if (has_name(operation, "func.call") && are_known(values)) {
            return call(operation, values);
        }
        if (!are_known(values) || !knows_(operation->getName()) || operation->getNumSuccessors() > 0) {
            return {};
        }
        const auto body = operation->getNumRegions() == 0 ? std::optional<std::string>("") : reduction_body(operation);
        if (!body) {
            return {};
        }
        mlir::Operation *spirv_module = operation;
        while (spirv_module != nullptr && !has_name(spirv_module, "spirv.module")) {
            spirv_module = spirv_module->getParentOp();
        }
        Knowns results = apply(operation->getName().getStringRef().str(), values, types, modes_(spirv_module) + *body,
                               dictionaries_(all_attributes(operation)).c_str());
        llvm::for_each(results, [&](Known &result) { result.origin = operation->getName(); });
        return results;
    }

    /// What the block's terminator is given. There is nothing unless every operation before it folds.
    Knowns run(mlir::Block &block, Scope scope, const Scope &outer, Loops loops) {
        const auto lifted = [&](mlir::Type type) { return loops ? mlir::RankedTensorType::get(*loops, type) : type; };
        const auto is_scalar = [](mlir::Type type) {
            return mlir::isa<mlir::ComplexType>(type) || type.isIntOrIndexOrFloat();
        };
        for (mlir::Operation &operation : block) {
            if (loops && !(llvm::all_of(operation.getOperandTypes(), is_scalar) &&
                           llvm::all_of(operation.getResultTypes(), is_scalar))) {
                return {};
            }
            Knowns values;
            for (const mlir::Value operand : operation.getOperands()) {
                values.push_back(
                    look_up(operand, scope.contains(operand) ? scope : outer).as(lifted(operand.getType())));
            }
            if (&operation == &block.back()) {
                return are_known(values) ? values : Knowns{};
            }
            // A constant is read where it is used. An empty tensor may only be written to.
            const bool is_constant = operation.getNumResults() == 1 && constant_value(operation.getResult(0));
            if (is_constant || has_name(&operation, "tensor.empty")) {
                continue;
            }
            const auto types = llvm::map_to_vector(operation.getResultTypes(), lifted);
            const Knowns results = step(&operation, values, types, scope, loops.has_value());
            if (results.empty() || (!callers_.empty() && !spend(results))) {
                return {};
            }
            for (const auto &[result, value] : llvm::zip(operation.getResults(), results)) {
                scope[result] = value;
            }
        }
        return {};
    }

    /// One operation of a block. In a body, its operands and results are arrays in place of scalars.
    Knowns step(mlir::Operation *operation, llvm::ArrayRef<Known> values, mlir::TypeRange types, const Scope &scope,
                bool is_in_body) {
        if (is_in_body && has_name(operation, "linalg.index")) {
            const int64_t loop = operation->getAttrOfType<mlir::IntegerAttr>("dim").getInt();
            return apply("stablehlo.iota", {}, types, "dimensions=" + std::to_string(loop));
        }
        if (is_in_body && (operation->getNumRegions() > 0 || has_name(operation, "func.call"))) {
            return {};
        }
        Knowns results = evaluate(operation, values, types, scope);
        const bool suits_host = !is_in_body || operation->hasTrait<mlir::OpTrait::Tensorizable>();
        return results.empty() && suits_host && !decides(operation) ? apply_in_host(operation, values, types) : results;
    }

    Knowns call(mlir::Operation *operation, llvm::ArrayRef<Known> arguments) {
        mlir::Operation *table = mlir::SymbolTable::getNearestSymbolTable(operation);
        const auto name = operation->getAttrOfType<mlir::FlatSymbolRefAttr>("callee");
        mlir::Operation *function =
            name && table && root_->isAncestor(table) ? symbols_.lookupSymbolIn(table, name) : nullptr;
        mlir::Block *body = function ? only_block(function) : nullptr;
        if (body == nullptr || !has_name(&body->back(), "func.return") || llvm::is_contained(callers_, function) ||
            callers_.size() == MAX_DEPTH || !spend({})) {
            return {};
        }
        Scope scope;
        for (const auto &[parameter, value] : llvm::zip(body->getArguments(), arguments)) {
            scope[parameter] = value;
        }
        callers_.push_back(function);
        Knowns results = run(*body, std::move(scope), Scope(), std::nullopt);
        callers_.pop_back();
        return results;
    }

    /// A linalg operation that writes each element of its results once. Its last operands are their earlier values.
    Knowns map_elements(mlir::Operation *operation, llvm::ArrayRef<Known> values, const Scope &outer) {
        auto indexed = mlir::dyn_cast<mlir::IndexingMapOpInterface>(operation);
        mlir::Block *body = only_block(operation);
        const auto is_static = [&](mlir::Type type) { return types_(type) && mlir::isa<mlir::RankedTensorType>(type); };
        const size_t count = operation->getNumResults();
        if (!indexed || !body || count == 0 || !llvm::all_of(operation->getResultTypes(), is_static)) {
            return {};
        }
        const auto maps = indexed.getIndexingMapsArray();
        const auto outputs = llvm::ArrayRef(maps).take_back(count);
        if (!llvm::all_of(outputs, [](mlir::AffineMap map) { return map.isPermutation(); })) {
            return {};
        }
        const auto loops = mlir::inversePermutation(outputs[0])
                               .compose(mlir::cast<mlir::ShapedType>(operation->getResult(0).getType()).getShape());

        // A result may be as large as the largest operand, whatever the limit is.
        uint64_t most = max_elements_;
        for (const auto &[argument, value] : llvm::zip(body->getArguments(), values)) {
            if (!argument.use_empty() && !value.type) {
                return {};
            }
            most = argument.use_empty() ? most : std::max(most, value.stored_elements());
        }
        const llvm::SaveAndRestore raised(max_elements_, most);
        Scope scope;
        for (const auto &[argument, value, map] : llvm::zip(body->getArguments(), values, maps)) {
            scope[argument] = argument.use_empty() ? Known{} : spread(value, map, loops);
        }
        Knowns results = run(*body, std::move(scope), outer, llvm::ArrayRef(loops));
        for (auto [result, map, type] : llvm::zip(results, outputs, operation->getResultTypes())) {
            result =
                spread(result, mlir::inversePermutation(map), mlir::cast<mlir::ShapedType>(type).getShape()).as(type);
            result.origin = operation->getName();
        }
        return are_known(results) ? results : Knowns{};
    }

    // NOLINTEND(misc-no-recursion)

    /// The array with the extents of `loops` whose elements are those of `value` at the places that `map` gives.
    Known spread(const Known &value, mlir::AffineMap map, llvm::ArrayRef<int64_t> loops) {
        const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(value.type);
        const mlir::Type element = tensor ? tensor.getElementType() : value.type;
        if (mlir::isa<mlir::ShapedType>(element) || !map.isProjectedPermutation(true)) {
            return {};
        }
        llvm::SmallVector<int64_t> kept;
        std::string option = "dimensions=";
        for (const auto &[place, index] : llvm::enumerate(map.getResults())) {
            if (const auto loop = mlir::dyn_cast<mlir::AffineDimExpr>(index)) {
                option += (kept.empty() ? "" : ",") + std::to_string(loop.getPosition());
                kept.push_back(tensor.getDimSize(place));
            } else if (tensor.getDimSize(place) != 1) {
                return {};
            }
        }
        const mlir::Type type = mlir::RankedTensorType::get(loops, element);
        if (kept.empty() || (map.isIdentity() && llvm::equal(kept, loops))) {
            return value.as(type);
        }
        const Knowns all = apply("stablehlo.broadcast_in_dim", value.as(tensor.clone(kept)), type, option);
        return all.empty() ? Known{} : all[0];
    }

    /// Takes the cost of one operation from the budget for calls, and says whether any is left.
    bool spend(llvm::ArrayRef<Known> results) {
        if (!work_left_) {
            uint64_t size = llvm::SaturatingMultiply(max_elements_, uint64_t{4});
            root_->walk([&](mlir::Operation *operation) {
                const Known value =
                    operation->getNumResults() == 1 ? look_up(operation->getResult(0), Scope()) : Known{};
                size = llvm::SaturatingAdd<uint64_t>(size, BYTES_PER_OPERATION + value.bytes.size());
            });
            work_left_ = llvm::SaturatingMultiplyAdd(size, WORK_PER_BYTE, WORK);
        }
        uint64_t cost = BYTES_PER_OPERATION;
        llvm::for_each(results, [&](const Known &result) { cost += result.bytes.size(); });
        work_left_ = *work_left_ - std::min(*work_left_, cost);
        return *work_left_ > 0;
    }

    mlir::Operation *root_;
    bool exact_;
    uint64_t max_elements_;
    std::optional<uint64_t> work_left_;
    /// The functions that are being run.
    llvm::SmallVector<mlir::Operation *> callers_;
    mlir::SymbolTableCollection symbols_;
    Memo<mlir::OperationName, knows> knows_;
    Memo<mlir::Type, describe_type> types_;
    Memo<mlir::Attribute, spelling<mlir::Attribute>> dictionaries_;
    Memo<mlir::Operation *, execution_modes> modes_;
};

} // namespace everyfloat::plugin

#endif
