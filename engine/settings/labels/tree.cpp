#include "engine/settings/documents/document.h"
#include "engine/settings/labels/forms.h"

#include <algorithm>

namespace onnxinfer::label_files {
namespace {

std::string nameIn(const Document &entry)
{
    // Keras's imagenet_class_index has a synset first.
    const bool hasSynset = entry.is_array() && entry.size() == 2 && entry[0].is_string();
    const Document &name = hasSynset           ? entry[1]
                           : entry.is_object() ? memberOf(entry, "name")
                                               : entry;
    require(entry.is_null() || (name.is_primitive() && !name.is_null()), "{:.60} is no name",
            entry.dump());
    return name.is_string() ? name.get<std::string>() : name.is_null() ? "" : name.dump();
}

/// Of names, or of COCO's categories, which have their own numbers.
Names namesInList(const Document &list)
{
    Names names;
    for (size_t place = 0; const Document &entry : list) {
        const Document &id = memberOf(entry, "id");
        const auto number = id.is_null() ? place++ : classNumberIn(nameIn(id));
        if (!number)
            fail("{:.60} is no class's number", id.dump());
        nameClass(names, *number, nameIn(entry));
    }
    return names;
}

/// From numbers to names, or from names to numbers.
Names namesInDictionary(const Document &dictionary, bool namesAreKeys)
{
    Names names;
    for (const auto &[key, value] : dictionary.items()) {
        const auto number = classNumberIn(!namesAreKeys          ? key
                                          : value.is_primitive() ? nameIn(value)
                                                                 : "");
        if (!number) {
            fail("'{:.60}' is neither a class's number nor a name that has one; put the names in a "
                 "list under the key 'names'",
                 key);
        }
        nameClass(names, *number, namesAreKeys ? key : nameIn(value));
    }
    return names;
}

} // namespace

Names readTree(const Document &tree)
{
    for (const char *key : {"names", "id2label", "label2id", "categories", "labels", "label_list",
                            "label_names", "classes", "class_names"}) {
        if (const Document &member = memberOf(tree, key); member.is_structured())
            return key == std::string_view("label2id") && member.is_object()
                       ? namesInDictionary(member, true)
                       : readTree(member);
    }
    require(tree.is_structured(), "it has neither a list nor a dictionary of names");
    if (tree.is_array())
        return namesInList(tree);
    // Names may be numbers too, as in {"30": 0, "50": 1}; then only the values count from 0.
    bool keysAreNumbers = true;
    bool valuesCount = true;
    for (const auto &[key, value] : tree.items()) {
        keysAreNumbers &= classNumberIn(key).has_value();
        valuesCount &= value.is_number_unsigned() && value.get<size_t>() < tree.size();
    }
    return namesInDictionary(tree, !keysAreNumbers || valuesCount);
}

} // namespace onnxinfer::label_files
