// Numbers the invocations of a dispatch, whose groups may lie in several rows.
#extension GL_EXT_control_flow_attributes : require

#define CONSTANT(id) layout(constant_id = id) const

layout(local_size_x_id = 0) in;
const uint kGroupSize = gl_WorkGroupSize.x;

uint groupNumber()
{
    return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}

uint invocationNumber()
{
    return groupNumber() * kGroupSize + gl_LocalInvocationID.x;
}
