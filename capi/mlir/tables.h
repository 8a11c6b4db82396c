// Operations with few possible operands, as tables of the results that the folder gives.

#ifndef EVERYFLOAT_MLIR_TABLES_H
#define EVERYFLOAT_MLIR_TABLES_H

#include <mlir/IR/SymbolTable.h>

#include <map>

#include "builder.h"

namespace everyfloat::plugin {

class Tables {
public:
    /// The most bits that all the operands may have together.
    static constexpr unsigned MOST_BITS = 16;

    /// One result of `operation` for these operands. It is null if they are too wide, or the folder lacks the
    /// operation.
    mlir::Value look_up(Builder &builder, mlir::Operation *operation, mlir::ValueRange operands, unsigned result) {
        unsigned bits = 0;
        for (const mlir::Value operand : operands) {
            bits += element_of(operand).isIntOrFloat() ? width_of(operand) : MOST_BITS + 1;
        }
        mlir::Operation *table = bits <= MOST_BITS ? find(operation, bits, result) : nullptr;
        if (table == nullptr) {
            return nullptr;
        }
        mlir::Value place = builder.bits(operands.back(), 32);
        for (const mlir::Value operand : llvm::reverse(operands.drop_back())) {
            place = builder.apply("arith.ori",
                                  {builder.with("arith.shli", place, width_of(operand)), builder.bits(operand, 32)});
        }
        const auto type = mlir::cast<mlir::MemRefType>(table->getAttrOfType<mlir::TypeAttr>("type").getValue());
        const auto name = builder.getNamedAttr("name", mlir::FlatSymbolRefAttr::get(table));
        const mlir::Value memory = builder.make("memref.get_global", type, {}, name)->getResult(0);
        const mlir::Type entry = type.getElementType();
        const mlir::Value found =
            builder.is_vector()
                ? builder.apply("vector.gather", entry,
                                {memory, builder.index(0), place, builder.integer(1, 1),
                                 builder.integer(entry.getIntOrFloatBitWidth(), 0)})
                : builder.apply("memref.load", entry,
                                {memory, builder.apply("arith.index_castui", builder.getIndexType(), place)});
        return builder.from_bits(found, element_of(operation->getResult(result)));
    }

private:
    static size_t size_of(mlir::Value value) { return llvm::divideCeil(width_of(value), 8); }

    /// Writes one result for the `count` operands from `first` on. Where it has no value, the entry stays zero.
    static bool fill(mlir::Operation *operation, unsigned result, size_t first, size_t count, char *entries) {
        const auto describe = [&](mlir::Value value) {
            return describe_type(mlir::RankedTensorType::get({static_cast<int64_t>(count)}, element_of(value)))
                .value_or(blank_type());
        };
        const auto inputs = llvm::map_to_vector(operation->getOperands(), describe);
        const auto outputs = llvm::map_to_vector(operation->getResults(), describe);
        std::vector<std::vector<char>> bytes(inputs.size());
        std::vector<ef_constant> operands;
        unsigned shift = 0;
        for (const auto &[operand, type, own] : llvm::zip(operation->getOperands(), inputs, bytes)) {
            for (size_t place = first; place < first + count; place++) {
                const size_t code = (place >> shift) & llvm::maskTrailingOnes<size_t>(width_of(operand));
                own.insert(own.end(), reinterpret_cast<const char *>(&code),
                           reinterpret_cast<const char *>(&code) + size_of(operand));
            }
            operands.push_back({&type, own.data(), own.size()});
            shift += width_of(operand);
        }
        std::vector<const ef_type *> types;
        llvm::transform(outputs, std::back_inserter(types), [](const ef_type &type) { return &type; });
        const auto folded = fold(operation->getName().getStringRef().str().c_str(), operands, types);
        const size_t size = size_of(operation->getResult(result));
        if (folded) {
            // A splat has one element.
            const Buffer &found = folded->value[result];
            for (size_t done = 0; done < count * size; done += found.size()) {
                std::memcpy(entries + first * size + done, found.data(), found.size());
            }
            return true;
        }
        return folded.error().status() == EF_NO_VALUE &&
               (count == 1 || (fill(operation, result, first, count / 2, entries) &&
                               fill(operation, result, first + count / 2, count / 2, entries)));
    }

    /// The memref.global with the table, which is made on first use.
    mlir::Operation *find(mlir::Operation *operation, unsigned bits, unsigned result) {
        std::string name = "__everyfloat_" + operation->getName().stripDialect().str() + std::to_string(result);
        for (const mlir::Value value : llvm::concat<mlir::Value>(
                 llvm::to_vector(operation->getOperands()), llvm::to_vector_of<mlir::Value>(operation->getResults()))) {
            name += "_" + spelling(element_of(value));
        }
        mlir::Operation *scope = mlir::SymbolTable::getNearestSymbolTable(operation);
        mlir::Operation *&table = known_[{scope, name}];
        if (table != nullptr) {
            return table;
        }
        const size_t count = size_t{1} << bits;
        std::vector<char> entries(count * size_of(operation->getResult(result)));
        if (!fill(operation, result, 0, count, entries.data())) {
            return nullptr;
        }
        Builder builder(operation, element_of(operation->getResult(result)));
        builder.clearInsertionPoint();
        const mlir::Type entry = builder.getIntegerType(8 * size_of(operation->getResult(result)));
        const auto shape = mlir::RankedTensorType::get({static_cast<int64_t>(count)}, entry);
        table = builder.make(
            "memref.global", {}, {},
            {builder.getNamedAttr("sym_name", builder.getStringAttr(name)),
             builder.getNamedAttr("sym_visibility", builder.getStringAttr("private")),
             builder.getNamedAttr("constant", builder.getUnitAttr()),
             builder.getNamedAttr("type", mlir::TypeAttr::get(mlir::MemRefType::get(shape.getShape(), entry))),
             builder.getNamedAttr("initial_value", mlir::DenseElementsAttr::getFromRawBuffer(shape, entries))});
        // This renames the table if its name is taken.
        mlir::SymbolTable(scope).insert(table, scope->getRegion(0).front().begin());
        return table;
    }

    std::map<std::pair<mlir::Operation *, std::string>, mlir::Operation *> known_;
};

} // namespace everyfloat::plugin

#endif
