/** Something that the person running the command can put right. It is shown as its message alone, with no stack. */
export class Failure extends Error {
  override readonly name: string = 'Failure';
}
